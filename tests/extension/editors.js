// The sites' composers, made with the real editors. As on the sites, Enter sends.

import { registerPlainText } from "@lexical/plain-text";
import * as lexical from "lexical";
import { schema } from "prosemirror-schema-basic";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";
import Quill from "quill";

function send() {
  fetch("/send", { method: "POST" });
  return true;
}

// Each returns what reads the editor's own state.
const EDITORS = {
  prosemirror(mount) {
    const handleKeyDown = (_, event) => event.key === "Enter" && send();
    const view = new EditorView({ mount }, { state: EditorState.create({ schema }), handleKeyDown });
    return () => view.state.doc.textBetween(0, view.state.doc.content.size, "\n", "\n");
  },

  quill(mount) {
    const quill = new Quill(mount, { modules: { keyboard: { bindings: { send: { key: "Enter", handler: send } } } } });
    return () => quill.getText();
  },

  lexical(mount) {
    const editor = lexical.createEditor({ onError: reportError });
    mount.contentEditable = "true";
    editor.setRootElement(mount);
    registerPlainText(editor);
    editor.update(() => lexical.$getRoot().append(lexical.$createParagraphNode()));
    editor.registerCommand(lexical.KEY_ENTER_COMMAND, send, lexical.COMMAND_PRIORITY_HIGH);
    return () => editor.getEditorState().read(() => lexical.$getRoot().getTextContent());
  },

  textarea(mount) {
    let value = ""; // as a framework holds it: only an input event changes it
    mount.addEventListener("input", () => (value = mount.value));
    mount.addEventListener("keydown", (event) => event.key === "Enter" && send());
    return () => value;
  },
};

const mount = document.querySelector("[data-editor]");
window.composerText = EDITORS[mount.dataset.editor](mount);
document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
