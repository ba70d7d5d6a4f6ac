// Sends every POST form in the background, so that a refusal leaves what was typed or drawn in place.
// The unit answers {go, say} on success, and one line of text otherwise.

const notice = document.querySelector("#notice");

function say(text, isError) {
  notice.textContent = text;
  notice.className = isError ? "error" : "done";
  notice.hidden = !text;
}

function request(form, button) {
  const url = new URL(button?.getAttribute("formaction") ?? form.getAttribute("action"), location);
  const file = form.querySelector("input[type=file]")?.files[0];
  if (!file) return fetch(url, { method: "POST", body: new URLSearchParams(new FormData(form, button)) });
  url.searchParams.set("file", file.name);
  url.searchParams.set("name", form.elements.name.value);
  return fetch(url, { method: "POST", body: file });
}

async function submit(form, button) {
  const response = await request(form, button);
  if (response.status === 401) return location.assign("/login");
  if (!response.ok) return say(await response.text(), true);
  const answer = await response.json();
  sessionStorage.setItem("say", answer.say);
  if (answer.go) location.assign(answer.go);
  else location.reload();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  say("");
  form.ariaBusy = "true";
  await submit(form, button).catch(() => say("The unit did not answer; check the network and try again.", true));
  form.ariaBusy = null;
});

document.querySelector("[data-print]")?.addEventListener("click", () => print());
notice.addEventListener("click", () => say(""));
say(sessionStorage.getItem("say") ?? "", false);
sessionStorage.removeItem("say");
setTimeout(() => notice.className === "done" && say(""), 6000);
