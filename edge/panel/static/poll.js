// Keeps a page current. The unit answers {parts: {name: html}, pictures: {name: url}, go}.
// The next request waits for the last, so a slow viewer sees fewer pictures and never an old backlog.

const { poll: url, everyMs } = document.querySelector("[data-poll]").dataset;
const SILENT_MS = 3000;
const shown = new Map();
let lastAnswer = performance.now();

function showParts(parts) {
  for (const [name, html] of Object.entries(parts)) {
    // Only what changed is replaced, so that a button stays under the finger that presses it.
    if (shown.get(name) !== html) document.querySelector(`[data-part="${name}"]`).innerHTML = html;
    shown.set(name, html);
  }
}

function showPictures(pictures) {
  for (const [name, source] of Object.entries(pictures)) {
    const image = document.querySelector(`[data-picture="${name}"]`);
    image.hidden = !source;
    if (source && image.complete && image.getAttribute("src") !== source) image.src = source;
  }
}

async function refresh() {
  const response = await fetch(url, { signal: AbortSignal.timeout(2 * SILENT_MS) });
  if (response.status === 401) return location.assign("/login");
  const { parts = {}, pictures = {}, go } = await response.json();
  if (go) return location.replace(go);
  showParts(parts);
  showPictures(pictures);
  lastAnswer = performance.now();
  showContact();
}

// A page that has lost the unit must not go on showing its last PASS.
function showContact() {
  document.body.classList.toggle("silent", performance.now() - lastAnswer > SILENT_MS);
}

setInterval(showContact, 500);
for (;;) {
  if (!document.hidden) await refresh().catch(showContact);
  await new Promise((resume) => setTimeout(resume, everyMs));
}
