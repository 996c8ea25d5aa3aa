"""Fine-tuning with many labels: boosted trees soften them, so that the network does not learn their noise by heart."""

import numpy as np
import torch

from tabstudio.device import send
from tabstudio.model.encoding import RANK, Encoded
from tabstudio.model.losses import CellLosses
from tabstudio.model.model import Model
from tabstudio.model.network import Network
from tabstudio.model.target_objective import TargetObjective
from tabstudio.progress import Progress

FOLDS = 3
MOST_CLASSES = 20
MOST_WORK = 10_000_000  # cells times classes, beyond which the trees would take about as long as the network
LAST_CATEGORY = 254  # that the trees can tell apart; the rarer labels share it
BLANK_RANK = -9.0  # below every standardised rank
TREE_SHARES = np.linspace(0, 0.8, 9)


def guided_objective(
    model: Model, target: int, train: Encoded, valid: Encoded, seed: int, progress: Progress
) -> TargetObjective:
    """With the trees' guidance, unless the target is a number or they would be slow."""
    coder = model.coders[target]
    is_quick = coder.size <= MOST_CLASSES and train.codes.size * coder.size <= MOST_WORK
    if not (coder.column.is_label and is_quick and (np.bincount(train.codes[:, target]) >= FOLDS).sum() > 1):
        return TargetObjective(model, target, train, valid)
    return GuidedObjective(model, target, train, valid, *_tree_chances(model, target, train, valid, seed, progress))


class GuidedObjective(TargetObjective):
    """Its targets blend each row's label with the trees' chances.

    The trees' share is the one that they earn beside the network in the validation rows, so poor trees get none.
    """

    def __init__(
        self, model: Model, target: int, train: Encoded, valid: Encoded, of_train: np.ndarray, of_valid: np.ndarray
    ) -> None:
        super().__init__(model, target, train, valid)
        self.tree_chances = send(of_train.astype(np.float32), model.device)
        self.of_valid = of_valid[np.arange(len(valid)), valid.codes[:, target]]  # of the true labels
        self.tree_share = torch.zeros((), device=model.device)
        self.losses.register_buffer("tree_share", self.tree_share)  # so that a checkpoint has it

    def target_loss(self, cell_losses: CellLosses, places: torch.Tensor) -> torch.Tensor:
        against_trees = self.loss_against(cell_losses, self.tree_chances[places])
        return (1 - self.tree_share) * super().target_loss(cell_losses, places) + self.tree_share * against_trees

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        errors = self.errors(network)
        self.tree_share.fill_(earned_share(np.exp(-errors["validation"]), self.of_valid))
        return {name: float(of_rows.mean()) for name, of_rows in errors.items()}


def earned_share(of_network: np.ndarray, of_trees: np.ndarray) -> float:
    """The trees' largest share of a blend that is within one standard error of the best, from the true labels' chances.

    A network that leads by luck would otherwise be let off its guide, and learn the noise.
    """
    losses = -np.log(of_network + TREE_SHARES[:, None] * (of_trees - of_network))
    excess = losses - losses[losses.mean(1).argmin()]
    is_as_good = excess.mean(1) <= excess.std(1) / np.sqrt(len(of_trees))
    return float(TREE_SHARES[is_as_good].max())


def _tree_chances(
    model: Model, target: int, train: Encoded, valid: Encoded, seed: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """For both sets of rows, the mean chances of three models. Each is stopped by a third of the training rows."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    is_label = np.array([coder.column.is_label for coder in model.coders])
    inputs = np.delete(np.vstack([_cells(model, train, is_label), _cells(model, valid, is_label)]), target, 1)
    classes = train.codes[:, target]
    # Dealt out in the order of their classes, so that each fold has them all.
    learned = np.flatnonzero(np.bincount(classes)[classes] >= FOLDS)
    learned = learned[np.argsort(classes[learned], kind="stable")]
    chances = np.zeros((len(inputs), model.coders[target].size))
    for fold in range(FOLDS):
        progress(0, f"Growing trees to guide the network, {fold + 1} of {FOLDS}")
        stopping, fitting = learned[fold::FOLDS], np.delete(learned, slice(fold, None, FOLDS))
        trees = HistGradientBoostingClassifier(
            learning_rate=0.08,
            max_iter=400,
            l2_regularization=2,
            max_features=0.7,
            categorical_features=np.delete(is_label, target),
            early_stopping=True,
            n_iter_no_change=15,
            random_state=seed + fold,
        )
        trees.fit(inputs[fitting], classes[fitting], X_val=inputs[stopping], y_val=classes[stopping])
        chances[:, trees.classes_] += trees.predict_proba(inputs) / FOLDS
    return chances[: len(train)], chances[len(train) :]


def _cells(model: Model, data: Encoded, is_label: np.ndarray) -> np.ndarray:
    """(rows, columns): a label's class, or a number's rank."""
    is_recorded = data.known & (data.codes != [coder.size for coder in model.coders])
    categories = np.where(is_recorded, np.minimum(data.codes + 1, LAST_CATEGORY), 0)
    return np.where(is_label, categories, np.where(is_recorded, data.extras[..., RANK], BLANK_RANK))
