"""Download the models that the tests use, so that no test waits for one, and no two fetch one at once."""

from tabstudio import hub

MODELS = ("sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")

if __name__ == "__main__":
    for name in MODELS:
        hub.fetch(name)
