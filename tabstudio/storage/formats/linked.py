from typing import Any

LinkedFit = Part = HistoryModel = IndependentRows = dict[str, Any]
