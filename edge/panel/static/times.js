// Shows times in this device's time zone, and tells the unit that zone with each date that is typed.
// Reports keep the unit's time, and name its zone.

const two = (number) => String(number).padStart(2, "0");

export function localiseTimes() {
  for (const element of document.querySelectorAll("time[data-at]")) {
    const at = new Date(element.dataset.at * 1000);
    const date = `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
    const minute = `${two(at.getHours())}:${two(at.getMinutes())}`;
    const time = `${minute}:${two(at.getSeconds())}`;
    element.textContent = { date, time, minute: `${date} ${minute}`, full: `${date} ${time}` }[element.dataset.shows];
    element.removeAttribute("data-at");
  }
}

export function addZones({ target: form, formData }) {
  for (const { name, value } of form.querySelectorAll("[type=date], [type=datetime-local]")) {
    if (!value) continue;
    const local = value.includes("T") ? value : `${value}T00:00`;
    const east = -Math.trunc(new Date(local).getTimezoneOffset());
    formData.set(name, `${local}${east < 0 ? "-" : "+"}${two(Math.floor(Math.abs(east) / 60))}:${two(Math.abs(east) % 60)}`);
  }
}
