import { post } from "../api.js";
import { dialog, showSecret } from "../dialogs.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { vault } from "../view.js";
import { badge, button, card, field, hint, select } from "../widgets.js";

/** @typedef {Record<"id" | "state" | "client" | "program" | "access" | "asked_for" | "scope" | "scope_title" | "reason" | "expires", string>} Grant */

/** @param {View} view */
export function showGrants(view) {
  const draw = (/** @type {{grants: Grant[], clients: string[]}} */ { grants, clients }) => {
    const listed = (/** @type {Node[]} */ rows, /** @type {string} */ none) =>
      rows.length ? h("ul", "rows", rows) : hint(none);
    const asking = grants.filter(({ state }) => state !== "granted").map(request);
    const granted = grants.filter(({ state }) => state === "granted").map(held);
    const add = button("Add a tool", addClient, { icon: "add", key: "add" });
    return [
      card(
        "Requests",
        null,
        listed(asking, "None. An agent sees the project that it runs in, and must ask here for more."),
      ),
      card("Granted", null, listed(granted, "Nothing has been granted.")),
      card(
        "Local tools",
        add,
        listed(clients.map(client), "A tool with a token can use the JSON API, within its grants."),
      ),
    ];
  };
  view.root.append(view.live(() => ["grants", {}], draw));
}

/** @param {Grant} grant */
function sentence(grant) {
  const who = grant.program ? `${grant.client} (${grant.program})` : grant.client;
  const what = grant.scope_title || `“${grant.asked_for}”, which names no project`;
  const verb = grant.state === "granted" ? "may" : "asks to";
  return h(
    "div",
    {},
    h("strong", {}, who),
    ` ${verb} ${grant.access === "write" ? "write to" : "read"} `,
    h("strong", {}, what),
  );
}

/** @param {Child} body @param {Child[]} actions */
const row = (body, ...actions) => h("li", "row plain", h("div", "body", body), h("div", "actions", actions));

/** @param {Grant} grant */
function request(grant) {
  const why = h(
    "div",
    "facts",
    grant.state === "denied" && badge("denied", "bad"),
    grant.reason && `Its reason: “${grant.reason}”`,
  );
  return row(
    [sentence(grant), why],
    grant.state === "pending" &&
      button("Deny", () => post("grants/deny", { id: grant.id }), { key: `deny ${grant.id}` }),
    grant.scope && button("Approve", () => approve(grant), { kind: "primary", key: `approve ${grant.id}` }),
  );
}

function spanChoice() {
  return select(
    {},
    [
      ["1", "A day"],
      ["7", "A week"],
      ["30", "30 days"],
      ["0", "Until I revoke it"],
    ],
    "30",
  );
}

/** @param {string} name */
function give(name) {
  const scope = select(
    {},
    vault.projects.map((project) => [project.id, project.name]),
    vault.project,
  );
  const write = select({}, [
    ["", "Read"],
    ["1", "Write"],
  ]);
  const days = spanChoice();
  const action = () =>
    post("grants/give", { name, scope: scope.value, write: write.value, days: days.value, yes: true });
  const fields = [field("Project", scope), field("Access", write), field("For how long", days)];
  dialog(`Give ${name} access`, fields, { label: "Give access", action });
}

/** @param {Grant} grant */
function approve(grant) {
  const days = spanChoice();
  const action = () => post("grants/approve", { id: grant.id, scope: grant.scope, days: days.value });
  dialog("Approve this request?", [sentence(grant), field("For how long", days)], { label: "Approve", action });
}

/** @param {Grant} grant */
function held(grant) {
  const until = h("div", "facts", grant.expires ? `Until ${moment(grant.expires)}` : "Until you revoke it");
  return row(
    [sentence(grant), until],
    button("Revoke", () => post("grants/revoke", { id: grant.id }), { key: grant.id }),
  );
}

/** @param {string} name */
function client(name) {
  const action = () => post("clients/remove", { name });
  const remove = () =>
    dialog(`Remove ${name}?`, [h("p", "muted", "Its token and its grants end.")], {
      label: "Remove",
      kind: "danger",
      action,
    });
  return row(
    h("strong", {}, `api:${name}`),
    button("Give access", () => give(name), { key: `give ${name}` }),
    button("Remove", remove, { key: `remove ${name}` }),
  );
}

function addClient() {
  const name = h("input", { required: true, placeholder: "editor" });
  const action = async () => {
    const { token } = await post("clients/add", { name: name.value });
    const advice =
      "It is shown only this once, and opens no project until you give the tool access or approve its request.";
    const example = `curl -H @<(echo "Authorization: Bearer $TOKEN") '${location.origin}/api/v1/search?query=webhook'`;
    showSecret("Its token", token, [
      advice,
      `The API is at \`${location.origin}/api/v1/\`. For example: \`${example}\``,
    ]);
  };
  dialog("Add a local tool", [field("Name", name)], { label: "Make a token", action });
}
