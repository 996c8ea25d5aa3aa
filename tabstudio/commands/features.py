"""Commands that search for features, or apply a recipe."""

import tabstudio
from tabstudio.commands.call import Call, learning_rows, say, write_text
from tabstudio.features.settings import Searching


def features(call: Call) -> None:
    from tabstudio.features.recipe import widen_batches

    source, settings = call.source(), call.settings(Searching)
    search = tabstudio.search_features(learning_rows(source), call.args.target, settings, progress=call.progress)
    if call.args.recipe:
        search.recipe.save(call.args.recipe)
    if call.args.sql:
        write_text(call.args.sql, tabstudio.to_sql(search.recipe))
    call.write(widen_batches(source, search.recipe, search.table), as_read=True)
    say(
        *search.findings.warnings,
        *search.findings.notes,
        search.findings.verdict,
        *(f"  {name}" for name in search.recipe.features),
    )


def transform(call: Call) -> None:
    recipe = tabstudio.load_recipe(call.args.recipe)
    call.write((tabstudio.transform(batch, recipe) for batch in call.source(recipe.columns).batches()), as_read=True)
