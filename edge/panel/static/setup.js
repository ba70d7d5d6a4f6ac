// The Set-up page: drawing on the picture, measuring the scale, and trying a sensitivity.

const $ = (selector) => document.querySelector(selector);
const sheet = $("#drawing");
const form = $("#draft");
const fields = form.elements;
const usualHint = $("#hint")?.textContent;
const changeable = () => JSON.stringify([corners, ...["region", "ignore", "mm_per_pixel", "sensitivity"].map((name) => fields[name]?.value)]);
let tool = null;
let dragStart = null;
let corners = [];
let ruler = [];

const boxCorners = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
const outline = (points) => (points.length ? `M${points.join("L")}Z` : "");
const ignored = () => JSON.parse(fields.ignore.value);

function draw() {
  const { x, y, width, height } = JSON.parse(fields.region.value);
  const frame = sheet.viewBox.baseVal;
  const region = outline(boxCorners([x, y], [x + width, y + height]));
  $("#outside").setAttribute("d", outline(boxCorners([0, 0], [frame.width, frame.height])) + region);
  $("#region").setAttribute("d", region);
  $("#ignored").replaceChildren(...ignored().map((points) => {
    const path = document.createElementNS(sheet.namespaceURI, "path");
    path.setAttribute("d", outline(points));
    return path;
  }));
  $("#sketch").setAttribute("d", outline(corners) + outline(ruler));
  $("#areas-text").textContent = `${width} × ${height} px at ${x}, ${y}, with ${ignored().length} ignored.`;
}

function framePoint({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(sheet.getScreenCTM().inverse());
  const { width, height } = sheet.viewBox.baseVal;
  return [Math.round(Math.min(Math.max(x, 0), width)), Math.round(Math.min(Math.max(y, 0), height))];
}

function closeShape() {
  if (corners.length >= 3) fields.ignore.value = JSON.stringify([...ignored(), corners]);
  corners = [];
}

function measure() {
  const millimetres = Number(fields.length_mm.value.replace(",", "."));
  if (!ruler.length) return;
  const pixels = Math.hypot(ruler[1][0] - ruler[0][0], ruler[1][1] - ruler[0][1]);
  $("#ruler-text").textContent = `The line is ${pixels.toFixed(0)} px long.`;
  if (millimetres > 0 && pixels > 0) fields.mm_per_pixel.value = Number((millimetres / pixels).toPrecision(4));
}

function finishDrag([x0, y0], [x1, y1]) {
  const [width, height] = [Math.abs(x1 - x0), Math.abs(y1 - y0)];
  if (tool === "ruler") return measure();
  if (Math.min(width, height) < 4) corners = []; // a stray touch
  else if (tool === "region") fields.region.value = JSON.stringify({ x: Math.min(x0, x1), y: Math.min(y0, y1), width, height });
  if (tool === "region") corners = [];
  closeShape();
}

function onPointer(event) {
  const point = framePoint(event);
  if (event.type === "pointerdown" && tool === "shape") corners.push(point);
  else if (event.type === "pointerdown" && tool) {
    dragStart = point;
    sheet.setPointerCapture(event.pointerId);
  }
  if (dragStart && tool === "ruler") ruler = [dragStart, point];
  else if (dragStart) corners = boxCorners(dragStart, point);
  if (dragStart && event.type === "pointerup") {
    finishDrag(dragStart, point);
    dragStart = null;
  }
  draw();
}

function chooseTool(button) {
  closeShape();
  tool = tool === button.dataset.tool ? null : button.dataset.tool;
  for (const other of document.querySelectorAll("[data-tool]")) other.ariaPressed = other.dataset.tool === tool;
  $("#hint").textContent = tool ? button.dataset.hint : usualHint;
  sheet.classList.toggle("in-use", Boolean(tool));
  if (tool) sheet.scrollIntoView({ block: "nearest" });
  draw();
}

if (sheet) {
  for (const type of ["pointerdown", "pointermove", "pointerup"]) sheet.addEventListener(type, onPointer);
  for (const button of document.querySelectorAll("[data-tool]")) button.addEventListener("click", () => chooseTool(button));
  $("#undo").addEventListener("click", () => {
    if (!corners.pop()) fields.ignore.value = JSON.stringify(ignored().slice(0, -1));
    draw();
  });
  form.addEventListener("submit", closeShape);
  fields.length_mm.addEventListener("input", measure);
  draw();
}

const slider = fields.sensitivity;

async function trySensitivity() {
  const tried = slider.value;
  $("#sensitivity output").value = Number(tried).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 });
  const response = await fetch(`/setup/what-if?${new URLSearchParams({ product: fields.product.value, sensitivity: tried })}`).catch(() => null);
  const html = await response?.text();
  if (response?.ok && slider.value === tried) $("#what-if").innerHTML = html;
}

if (slider) {
  slider.addEventListener("input", () => {
    slider.value = Number(slider.value).toFixed(2);
    trySensitivity();
  });
  trySensitivity();
  setInterval(() => document.hidden || trySensitivity(), 5000);
}

// The browser asks before it leaves a form that has `data-unsaved`.
const saved = changeable();
for (const type of "keep" in form.dataset ? ["input", "pointerup", "click"] : []) {
  form.addEventListener(type, () => form.toggleAttribute("data-unsaved", changeable() !== saved));
}
