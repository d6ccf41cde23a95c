"""Import files, folders and ZIP archives. Importing again adds only what is new.

It reads ContextVault's vaults and browser exports, and what `cv export --format zip` writes.

Example:
  cv import ~/Downloads/export-2026-06-19.zip
  cv import ../old-clone/.contextvault --project shop --dry-run
"""

from argparse import ArgumentParser, Namespace

from cv_cli import lookup, output
from vault.errors import CvError, UsageError
from vault.projects.registry import Project


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="PATH", help="a file, folder or ZIP archive")
    parser.add_argument("--dry-run", action="store_true", help="tell what would be imported, and store nothing")
    lookup.add_project(parser)
    lookup.add_json(parser)


def run(args: Namespace) -> None:
    if not args.words:
        raise UsageError("Name a file, folder or ZIP archive to import. See `cv import --help`.")
    _import_paths(args)


def _import_paths(args: Namespace) -> None:
    from cv_cli import import_view
    from vault.importing.importer import import_paths

    def project() -> Project | None:
        return lookup.project_if_any(args) if args.dry_run else lookup.project_to_write(args)

    lookup.project_if_any(args)  # a mistyped --project stops the import before it starts
    outcome = import_paths(args.words, project, dry_run=args.dry_run, progress=import_view.progress)
    import_view.print_skipped(outcome)
    if args.json:
        output.print_json(outcome)
    if not outcome.understood:
        raise CvError("Found nothing to import. `cv import --help` lists the formats.")
    if not args.json:
        import_view.print_outcome(outcome, dry_run=args.dry_run)
