// Keeps a page current. Its poll address answers {parts: {name: html}, pictures: {name: url}}. A page with none
// takes the parts from a fresh copy of itself.
// The next request waits for the last, so a slow viewer sees fewer pictures and never an old backlog.

import { logIn } from "./forms.js";
import { localiseTimes } from "./times.js";

const { poll: url, everyMs } = document.querySelector("[data-poll]").dataset;
const SILENT_MS = 3000;
const MOST_PAUSE_MS = 10_000;
const partsOf = (page) => [...page.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part.innerHTML]);
const shown = new Map(partsOf(document));
let pause = url ? 0 : Number(everyMs);
let answerDue = performance.now() + pause + SILENT_MS;
let isPressed = false;

function showParts(parts) {
  for (const [name, html] of parts) {
    // Only what changed is replaced, and not during a press, so that a button stays under the finger.
    const part = document.querySelector(`[data-part="${name}"]`);
    if (!part || shown.get(name) === html || (isPressed && part.matches(":active"))) continue;
    part.innerHTML = html;
    shown.set(name, html);
  }
  localiseTimes();
  // The margin of each printed page shows this.
  const name = document.querySelector("[data-print-name]")?.dataset.printName;
  if (name) document.documentElement.style.setProperty("--print-name", `"${CSS.escape(name)}"`);
}

function showPictures(pictures) {
  for (const [name, source] of Object.entries(pictures)) {
    const image = document.querySelector(`[data-picture="${name}"]`);
    if (!source) image.removeAttribute("src");
    else if (image.complete && image.getAttribute("src") !== source) image.src = source;
    image.hidden = !source;
  }
}

// Returns whether the page is current.
async function refresh() {
  const response = await fetch(url || location.href, { signal: AbortSignal.timeout(2 * SILENT_MS) });
  const text = await response.text();
  document.querySelector("[data-silence]").textContent = response.ok ? "" : text.slice(0, 300);
  if (response.status === 401 && !document.querySelector("[data-unsaved]")) logIn();
  if (!response.ok) return false;
  const { parts, pictures = {} } = url ? JSON.parse(text) : {};
  showParts(url ? Object.entries(parts) : partsOf(new DOMParser().parseFromString(text, "text/html")));
  showPictures(pictures);
  return true;
}

// A page that has lost the unit must not go on showing its last PASS.
function showContact() {
  const isSilent = performance.now() > answerDue && !document.hidden;
  document.body.classList.toggle("silent", isSilent);
  if (isSilent && performance.now() > answerDue + SILENT_MS) document.dispatchEvent(new Event("silent"));
}

for (const type of ["pointerdown", "pointerup", "pointercancel"]) addEventListener(type, () => (isPressed = type === "pointerdown"));
showParts([]);
setInterval(showContact, 500);
for (;;) {
  await new Promise((resume) => setTimeout(resume, pause));
  const asked = performance.now();
  const isCurrent = !document.hidden && (await refresh().catch(() => false));
  // A page that is slow to make asks seldom, since the unit has a line to inspect.
  pause = isCurrent && !url ? Math.min(Math.max(everyMs, 5 * (performance.now() - asked)), MOST_PAUSE_MS) : Math.min(everyMs, 1000);
  if (isCurrent) answerDue = performance.now() + pause + SILENT_MS;
  showContact();
}
