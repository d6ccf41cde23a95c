"""One thing that `cv setup` can do and `cv uninstall` can take back."""


class Step:
    """Lines that a step returns are shown to the user: "Add one line to ~/.zshrc"."""

    order: int  # applied from low to high, and undone from high to low
    # An offer is applied only if the user says yes to its question or gives its flag. `--yes` takes none.
    flag = ""  # `follow-all` for `cv setup --follow-all`
    help = ""
    question = ""
    on_by_default = False  # a step with a flag that is applied unless the user gives `--no-FLAG`

    def changes(self) -> list[str]:
        """What `apply` would do: nothing if it is done already or has no use here. Writes nothing."""
        raise NotImplementedError

    def apply(self) -> list[str]:
        """Returns what the user should know afterwards. A CvError is reported, and the other steps go on."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        """What the user should know even though nothing changes, such as why the step has no use here."""
        return []

    def removals(self) -> list[str]:
        """What `undo` would do. Writes nothing."""
        return []

    def undo(self) -> None:
        """Never touches a vault."""
