"""The tables, and what an event's key and tags say about it."""

from vault.events import ENTRY_TYPES, EVENT_TYPES, REPLACED, REWOUND, SHARED, SPOKEN_TYPES, Session

# Raise it whenever the tables, or what goes into them, change: the index is then built anew.
# The rules that mask secrets count, since all text is masked again on its way in.
VERSION = 13
# A file's role. Of several for one session, one row has the UNITED events of all, and the others are only NAMED.
ALONE, UNITED, NAMED = range(3)
TOKENIZER = "porter unicode61 remove_diacritics 2"
IS_MESSAGE = "type IN ('user', 'agent', 'teammate')"
SESSION_COLUMNS = ("id", "source", "title", "started_at", "ended_at", "event_count", "interactive", *Session.DETAILS)
# These two are SQL over an event `e` and its session `s`.
STATE = "coalesce((SELECT max(state) FROM endings WHERE target = e.id AND project = s.project), '')"
IS_ENDED = f"{STATE} IN ('{REWOUND}', '{REPLACED}')"
SCHEMA = f"""
-- `fingerprint` is of the files as indexed, and `token` is what the service called that state.
CREATE TABLE vaults (project TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, token TEXT NOT NULL DEFAULT '');
CREATE TABLE damaged (file TEXT PRIMARY KEY, stamp INTEGER NOT NULL, project TEXT NOT NULL, cause TEXT NOT NULL);
CREATE TABLE forgotten (version TEXT NOT NULL);
INSERT INTO forgotten VALUES ('');
-- A row for each file. No look-up may use a `shadowed` one. `forgotten_id` names something that it still holds.
-- `names` has its title, branch and id without case or accents, for a filter.
CREATE TABLE sessions (
    key INTEGER PRIMARY KEY, file TEXT NOT NULL UNIQUE, project TEXT NOT NULL,
    stamp INTEGER NOT NULL, size INTEGER NOT NULL, checksum INTEGER NOT NULL,
    id TEXT NOT NULL, source TEXT NOT NULL, title TEXT NOT NULL, started_at TEXT NOT NULL, ended_at TEXT NOT NULL,
    event_count INTEGER NOT NULL, interactive INTEGER NOT NULL, kind TEXT, native_id TEXT, parent TEXT, cwd TEXT,
    root TEXT, git_branch TEXT, git_commit TEXT, model TEXT, url TEXT, machine TEXT, shared_by TEXT,
    identity TEXT NOT NULL, shadowed INTEGER NOT NULL DEFAULT 0, role INTEGER NOT NULL DEFAULT 0,
    forgotten_id TEXT NOT NULL DEFAULT '', names TEXT NOT NULL DEFAULT ''
);
CREATE INDEX sessions_by_id ON sessions (id);
CREATE INDEX sessions_by_identity ON sessions (identity);
CREATE INDEX sessions_by_parent ON sessions (parent);
-- With their last columns, sessions are counted and filtered without reading their rows.
CREATE INDEX sessions_by_time ON sessions (project, ended_at, kind, shadowed);
CREATE INDEX sessions_by_end ON sessions (ended_at, project, kind, shadowed, names);
-- `turn` counts the session's messages before this event. Its text and data lie in a block.
CREATE TABLE events (
    key INTEGER PRIMARY KEY, session INTEGER NOT NULL, position INTEGER NOT NULL, turn INTEGER NOT NULL,
    id TEXT NOT NULL, type TEXT NOT NULL, time TEXT NOT NULL,
    block INTEGER NOT NULL, text_start INTEGER NOT NULL, data_start INTEGER NOT NULL, data_end INTEGER NOT NULL,
    is_choice INTEGER NOT NULL, has_failed INTEGER NOT NULL
);
CREATE INDEX events_by_session ON events (session, position, type);
CREATE INDEX events_by_turn ON events (session, turn) WHERE {IS_MESSAGE};
CREATE INDEX events_by_id ON events (id);
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_is_choice ON events (key) WHERE is_choice;
CREATE INDEX events_has_failed ON events (key) WHERE has_failed;
CREATE TABLE blocks (key INTEGER PRIMARY KEY, shard INTEGER NOT NULL, content BLOB NOT NULL);
CREATE TABLE endings (target TEXT NOT NULL, project TEXT NOT NULL, event INTEGER NOT NULL, state TEXT NOT NULL);
CREATE INDEX endings_by_target ON endings (target);
CREATE INDEX endings_by_event ON endings (event);
CREATE TABLE hours (
    project TEXT NOT NULL, hour INTEGER NOT NULL, events INTEGER NOT NULL, PRIMARY KEY (project, hour)
) WITHOUT ROWID;
-- The full-text tables. `first` and `last` bound the keys in one, and `size` counts the text that it was given.
CREATE TABLE shards (
    number INTEGER PRIMARY KEY, first INTEGER, last INTEGER,
    size INTEGER NOT NULL DEFAULT 0, has_remains INTEGER NOT NULL DEFAULT 0
);
"""
SHARD_SCHEMA = (
    f"CREATE VIRTUAL TABLE words_{{number}} USING fts5 (text, content = '', columnsize = 0, tokenize = '{TOKENIZER}')",
    "CREATE VIRTUAL TABLE vocabulary_{number} USING fts5vocab (words_{number}, row)",
    "INSERT INTO words_{number} (words_{number}, rank) VALUES ('hashsize', 33554432), ('automerge', 8)",
    "INSERT INTO shards (number) VALUES ({number})",
)

# A key is the event's hour, a serial number within that hour, its voice and its size class. So the full-text index
# lists matches by time, takes a range of dates, and tells enough for a first ranking. Serial numbers depend on the
# order of indexing: no answer may.
HOUR_SHIFT, SERIAL_SHIFT, VOICE_SHIFT = 26, 4, 2
TRAITS = (1 << SERIAL_SHIFT) - 1
LOGGED, SPOKEN, WRITTEN, PRINTED = range(4)
VOICE_OF_TYPE = (
    dict.fromkeys(EVENT_TYPES, PRINTED)
    | dict.fromkeys(ENTRY_TYPES, LOGGED)
    | dict.fromkeys(SPOKEN_TYPES, SPOKEN)
    | dict.fromkeys(("document", "plan", "delegation", "compaction", SHARED), WRITTEN)
)


def hour_of(time: str) -> int:
    """Gives a number that grows with the hour of a stored time."""
    return ((int(time[:4]) * 12 + int(time[5:7])) * 31 + int(time[8:10])) * 24 + int(time[11:13])


def traits(event_type: str, length: int) -> int:
    return VOICE_OF_TYPE[event_type] << VOICE_SHIFT | (length > 250) + (length > 1000) + (length > 4000)


def types_with(voice: int) -> list[str]:
    return [name for name, its_voice in VOICE_OF_TYPE.items() if its_voice == voice]


def voice_of(key: int) -> int:
    return (key & TRAITS) >> VOICE_SHIFT


def tag(kind: str, value: str) -> str:
    """A word that no text holds, indexed with an event so that a filter is part of the match."""
    return f"\ue000{kind[:2]}{value.encode(errors='replace').hex()}0"
