import { post } from "../api.js";
import { dialog, showSecret } from "../dialogs.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { facts, plainRow, rowsOr } from "../rows.js";
import { vault } from "../view.js";
import { badge, button, card, field, options, remark } from "../widgets.js";

/** @typedef {Record<"id" | "state" | "client" | "program" | "access" | "asked_for" | "scope" | "scope_title" | "reason" | "expires", string>} Grant */

const SPANS = [
  ["1", "A day"],
  ["7", "A week"],
  ["30", "30 days"],
  ["0", "Until I revoke it"],
];

/** @param {View} view */
export function showGrants(view) {
  const draw = (/** @type {{grants: Grant[], clients: string[]}} */ { grants, clients }) => {
    const asking = grants.filter(({ state }) => state !== "granted").map(request);
    const granted = grants.filter(({ state }) => state === "granted").map(held);
    const add = button("Add a tool", addClient, { icon: "add", key: "add" });
    const noRequests = "None. An agent sees the project that it runs in, and must ask here for more.";
    const noTools = "A tool with a token can use the JSON API, within its grants.";
    return [
      card("Requests", null, rowsOr(asking, noRequests)),
      card("Granted", null, rowsOr(granted, "Nothing has been granted.")),
      card("Local tools", add, rowsOr(clients.map(client), noTools)),
    ];
  };
  view.root.append(view.live(() => ["grants", {}], draw));
}

/** @param {Grant} grant */
function sentence(grant) {
  const who = grant.program ? `${grant.client} (${grant.program})` : grant.client;
  const what = grant.scope_title || `“${grant.asked_for}”, which names no project`;
  const verb = grant.state === "granted" ? "may" : "asks to";
  const access = grant.access === "write" ? "write to" : "read";
  return h("div", {}, h("strong", {}, who), ` ${verb} ${access} `, h("strong", {}, what));
}

/** @param {Grant} grant */
function request(grant) {
  const why = facts(
    grant.state === "denied" && badge("denied", "bad"),
    grant.reason && `Its reason: “${grant.reason}”`,
  );
  return plainRow(
    [sentence(grant), why],
    grant.state === "pending" &&
      button("Deny", () => post("grants/deny", { id: grant.id }), { key: `deny ${grant.id}` }),
    grant.scope && button("Approve", () => approve(grant), { kind: "primary", key: `approve ${grant.id}` }),
  );
}

const spanChoice = () => h("select", {}, options(SPANS, "30"));

/** @param {string} name */
function give(name) {
  const projects = vault.projects.map((project) => [project.id, project.name]);
  const scope = h("select", {}, options(projects, vault.project));
  const write = h("select", {}, new Option("Read", ""), new Option("Write", "1"));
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
  const until = facts(grant.expires ? `Until ${moment(grant.expires)}` : "Until you revoke it");
  const revoke = () => post("grants/revoke", { id: grant.id });
  return plainRow([sentence(grant), until], button("Revoke", revoke, { key: grant.id }));
}

/** @param {string} name */
function client(name) {
  const action = () => post("clients/remove", { name });
  const warning = "Its token and its grants end.";
  const remove = () => dialog(`Remove ${name}?`, [remark(warning)], { label: "Remove", kind: "danger", action });
  return plainRow(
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
    const usage = `The API is at \`${location.origin}/api/v1/\`. For example: \`${example}\``;
    showSecret("Its token", token, [advice, usage]);
  };
  dialog("Add a local tool", [field("Name", name)], { label: "Make a token", action });
}
