"""Taking in what a sync has brought: first the other machine's forgets, and then its files, as a restore would."""

import os

from backup import sources
from backup.restore import live_merge
from backup.restore.live_merge import Staged
from backup.sync import admission
from backup.sync.exchange import Receipt
from backup.sync.peers import Limit
from vault import files, paths
from vault.projects.registry import PROJECT_FILE
from vault.store import exclusions


def merge(part: Staged, news: set[str], limit: Limit) -> Receipt:
    """`news` are the lines of that machine's forgotten list that this one has not heard before."""
    with files.Lock(paths.SYNC_LOCK()):
        notices, erased = admission.turn_away(part, limit), 0
        if news or exclusions.forgotten_ids():  # only then is the machinery of forgetting worth loading
            erased = _heed(part, news, limit, notices)
        for names in part.vaults().values():
            if [os.path.basename(name) for name in names] == [PROJECT_FILE]:  # a forgotten project stays away
                part.discard(names[0])
        changed = live_merge.place([part], exclusions.forgotten_ids(), notices, standing="by time")
    return Receipt(changed, erased, notices=tuple(notices))


def _heed(part: Staged, news: set[str], limit: Limit, notices: list[str]) -> int:
    """Erases here what was forgotten there, and the other way round in `part`. Returns how many files it changed."""
    from backup.restore import forgotten
    from service.operations import forgetting
    from vault.edit.forget import heard_forgets

    allowed = heard_forgets.allowed(news, limit.outside())
    if allowed != news:
        notices.append("Something that was forgotten there lies outside this sync's limit, and stays here.")
    arrived = {
        (part.homes[vault].id, sources.in_vault(name)): part.path(name)
        for vault, names in part.vaults().items()
        for name in names
    }
    for vault, home in part.homes.items():  # that machine's forgets name the vault by its id there
        if allowed and home.id != vault:
            home.update(merged=[vault])
    erased = forgetting.heed(allowed, limit.inside(), arrived, notices)
    forgotten.screen(part, exclusions.forgotten_ids(), lambda _: (), settled=False)
    return erased
