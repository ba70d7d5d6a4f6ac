// Sends every POST form in the background, so that a refusal leaves what was typed or drawn in place.
// The unit answers {go, say} on success, a question with status 409, and one line of text otherwise.

import { addZones } from "./times.js";

const PATIENCE_MS = 180_000; // a large recipe takes minutes to arrive and load; a page that loses contact gives up sooner
const notice = document.querySelector("#notice");

function say(text, isError) {
  notice.textContent = text;
  notice.className = isError ? "error" : "done";
  notice.hidden = !text;
}

export function logIn() {
  location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

function request(action, fields, file) {
  const url = new URL(action, location);
  const lost = new AbortController();
  document.addEventListener("silent", () => lost.abort(), { once: true });
  setTimeout(() => lost.abort(), url.pathname === "/login" ? 15_000 : PATIENCE_MS);
  if (file) url.search = new URLSearchParams([...fields, ["file", file.name]]);
  return fetch(url, { method: "POST", body: file ?? fields, signal: lost.signal });
}

async function submit(form, button) {
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const fields = new URLSearchParams(new FormData(form, button));
  const file = form.querySelector("input[type=file]")?.files[0];
  let response = await request(action, fields, file);
  if (response.status === 409) {
    if (!confirm(await response.text())) return;
    fields.set("sure", "yes");
    response = await request(action, fields, file);
  }
  if (response.status === 401 && "unsaved" in form.dataset) return say("Log in again in another tab, then save here.", true);
  if (response.status === 401) return logIn();
  if (!response.ok) return say(await response.text(), true);
  const answer = await response.json();
  sessionStorage.setItem("say", answer.say);
  delete form.dataset.unsaved;
  if (answer.go) location.assign(answer.go);
  else location.reload();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if ((button?.formMethod || form.method) !== "post") return;
  event.preventDefault();
  if (form.ariaBusy || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  say("");
  form.ariaBusy = "true";
  await submit(form, button).catch(() => say("The unit did not answer. Once it does, check whether this was done.", true));
  form.ariaBusy = null;
});

document.addEventListener("formdata", addZones);
document.addEventListener("click", ({ target }) => target.closest("[data-print]") && print());
addEventListener("beforeunload", (event) => document.querySelector("[data-unsaved]") && event.preventDefault());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
notice.addEventListener("click", () => say(""));
say(sessionStorage.getItem("say") ?? "", false);
sessionStorage.removeItem("say");
setTimeout(() => notice.className === "done" && say(""), 6000);
