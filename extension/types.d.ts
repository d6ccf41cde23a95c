type SiteName = "chatgpt" | "claude" | "gemini" | "perplexity" | "poe" | "deepseek" | "copilot";

interface Site {
  name: SiteName;
  title: string;
  hosts: string[];
  /** A pattern for a chat's path, whose group is the chat's id. */
  chat: string;
  user: string;
  answer: string;
  /** Where the page gives a prompt's id, which tells a repeated prompt from a regenerated answer. */
  mark?: { on: string; attribute: string };
  /** Parts of a message that are not its text. */
  leaveOut: string;
  /** Places besides the messages that show a chat's own words. */
  quoting: string;
  /** Present while an answer is being written. */
  streaming: string;
  composer: string;
}

/** A chat as the site gave it. Only the host parses `body`. */
interface Reading {
  site: SiteName;
  url: string;
  title: string;
  source: "endpoint" | "page";
  body: string;
  leave_out: string;
  /** Why the endpoint was not used, where the site has one. */
  fallback: string;
}

interface Capture extends Omit<Reading, "fallback"> {
  /** Empty leaves a known chat where it is, and puts a new one in the personal vault. */
  project: string;
  taken: string;
  /** The user picked the project for this very chat. */
  move?: boolean;
  automatic?: boolean;
  /** The session whose brief was put in this tab. */
  continues: string;
}

interface Captured {
  /** Empty while the capture waits for the host. */
  session: string;
  text: string;
  warning: string;
}

interface Brief {
  text: string;
  session: string;
  /** Opens the site, whose composer then gets the text. */
  url: string;
}

interface Project {
  id: string;
  name: string;
  granted: boolean;
}

interface Listed {
  id: string;
  title: string;
  source: string;
  project: string;
  ended_at: string;
  is_chat: boolean;
  excerpt: [string, boolean][];
}

interface Summary {
  text: string;
  written_by: string;
}

interface Opened extends Listed {
  partial: boolean;
  summary: Summary | null;
  messages: { id: string; type: string; text: string }[];
}

/** `kind` tells a host that is absent or failed, which a capture waits for, from one that refused. */
type Answer<T> = { value: T } | { error: string; kind: string };

/** Chrome's on-device model. */
declare const Summarizer:
  | undefined
  | {
      availability(options: object): Promise<string>;
      create(options: object): Promise<{
        inputQuota: number;
        measureInputUsage(text: string): Promise<number>;
        summarize(text: string): Promise<string>;
        destroy(): void;
      }>;
    };

declare var contextVaultStarted: boolean | undefined;
