"""One module for each step of `cv setup`. Each defines `STEP`, and is found by being here."""
