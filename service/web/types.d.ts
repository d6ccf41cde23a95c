// The types that several of the app's modules use: its own, and then what the server sends.

type View = import("./static/view.js").View;
type IconName = import("./static/icons.js").IconName;
type Child = Node | string | number | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;
type Values = Record<string, string | number | boolean | null | undefined>;

type Project = { id: string; name: string; sessions: number };
type Link = { from: string; to: string; relationship: string };
type StatusLine = { label: string; text: string; data: Record<string, unknown>; problem: boolean };
type Overview = { running: Thread[]; held: Thread[]; recent: Thread[]; has_older: boolean };
type Activity = { quarters: [start: number, source: string, events: number][]; days: number; end: number };

interface VaultEvent {
  id: string;
  session: string;
  project: string;
  type: string;
  source: string;
  time: string;
  state: string;
  /** Where a passage is in its document. */
  place: string;
  text: string;
  clipped: boolean;
  data: Record<string, unknown>;
  /** Only a transcript has it. */
  html?: string | null;
  session_title?: string;
  /** An excerpt, with whether each piece matches. */
  pieces?: [string, boolean][];
}

interface Session {
  id: string;
  source: string;
  project: string;
  kind: string;
  started_at: string;
  ended_at: string;
  event_count: number;
  title?: string;
  parent?: string;
  model?: string;
  git_branch?: string;
  url?: string;
}

interface OpenedSession {
  session: Session;
  at: number | null;
  page_size: number;
  /** Each one's id, position and first words. */
  prompts: [string, number, string][];
  children: Session[];
  links: Link[];
  related: Record<string, Session | undefined>;
}

interface MemoryEntry {
  id: string;
  type: string;
  title: string;
  summary: string;
  status: string;
  by: string;
  confidence: number;
  entities: string[];
  tags: string[];
  evidence: string;
  event: string;
  personal: boolean;
}

interface Pulse {
  version: number;
  service?: boolean;
  paused?: boolean;
  running?: string[];
  requests?: number;
  /** It changes with each forget. */
  forgotten?: string;
  notices: string[];
}

interface Thread {
  id: string;
  title: string;
  project: string;
  project_id: string;
  branch: string;
  other_machine: string;
  agents: string[];
  shared_by: string[];
  state: string;
  is_held: boolean;
  resets_at: string | null;
  last_active: string;
  last_request: string | null;
}
