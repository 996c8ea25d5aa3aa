"""Charts and widgets that the pages share."""
