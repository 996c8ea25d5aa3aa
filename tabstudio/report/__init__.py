"""How realistic, valid and private a synthetic table is: figures, then a page."""
