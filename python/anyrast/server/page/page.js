const API = "api/v1";
const PREVIEW_SIDE = 640;
const $ = (id) => document.getElementById(id);
const form = $("form");

let chosenFile = null;
let maxUploadBytes = Infinity;
let shown = null; // The job on show, with its PSNR curve.
let events = null;

async function call(path, options) {
  const response = await fetch(`${API}/${path}`, options);
  if (response.ok) return response.status === 204 ? null : response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(Array.isArray(detail) ? detail.map((item) => `${item.loc.at(-1)}: ${item.msg}`).join("; ") : detail);
}

// Wraps an action so that its failure is shown to the user.
const reporting = (action) => async (event) => {
  event?.preventDefault();
  $("error").textContent = "";
  try {
    await action(event);
  } catch (error) {
    $("error").textContent = error.message;
  }
};

function choose(file) {
  if (!file) return;
  chosenFile = file;
  $("file-name").textContent = file.name;
  $("start").disabled = false;
}

async function start() {
  if (chosenFile.size > maxUploadBytes) throw new Error(`The limit is ${maxUploadBytes / 2 ** 20} MiB for a picture.`);
  const query = new URLSearchParams(new FormData(form));
  query.set("name", chosenFile.name);
  $("start").disabled = true;
  try {
    location.hash = (await call(`jobs?${query}`, { method: "POST", body: chosenFile })).id;
  } finally {
    $("start").disabled = false;
  }
}

function summary(job) {
  const score = job.psnr === null ? "" : `, ${job.psnr.toFixed(2)} dB in ${job.seconds.toFixed(1)} s`;
  return `${job.state}: ${job.circles} of ${job.settings.count} circles${score}`;
}

function drawCurve(curve) {
  const seconds = curve.at(-1)?.[0] || 1;
  const scores = curve.map(([, psnr]) => psnr);
  const low = Math.floor(Math.min(...scores));
  const high = Math.floor(Math.max(...scores)) + 1;
  const axes = $("axes").getBBox();
  const point = ([time, psnr]) =>
    `${axes.x + (axes.width * time) / seconds},${axes.y + (axes.height * (high - psnr)) / (high - low)}`;
  $("curve").setAttribute("points", curve.map(point).join(" "));
  $("psnr-low").textContent = curve.length ? `${low} dB` : "";
  $("psnr-high").textContent = curve.length ? `${high} dB` : "";
  $("seconds").textContent = curve.length ? `${seconds.toFixed(1)} s` : "";
}

// Asks for one picture at a time, so that a slow back end skips frames rather than queues them.
function refreshDrawing() {
  const image = $("drawing");
  if (!shown || shown.psnr === null || !image.complete) return;
  const width = Math.ceil((PREVIEW_SIDE * shown.width) / Math.max(shown.width, shown.height));
  const source = `${API}/jobs/${shown.id}/best.png?width=${width}&at=${shown.seconds}`;
  if (image.getAttribute("src") !== source) image.src = source;
}

function show(job) {
  const stateChanged = job.state !== shown?.state;
  const curve = job.curve ?? (job.psnr === null ? shown.curve : [...shown.curve, [job.seconds, job.psnr]]);
  shown = { ...job, curve };
  const active = job.state === "queued" || job.state === "running";
  $("job").hidden = false;
  $("summary").textContent = summary(job);
  $("progress").value = job.progress;
  $("name").textContent = `${job.name}, ${job.width} × ${job.height}`;
  $("backend").textContent = `Drawn by ${job.backend}`;
  $("cancel").hidden = !active;
  $("resume").hidden = active || job.state === "done";
  $("delete").hidden = active;
  $("downloads").hidden = job.psnr === null;
  if (job.error) $("error").textContent = job.error;
  drawCurve(curve);
  refreshDrawing();
  if (stateChanged) listJobs();
}

async function listJobs() {
  const items = (await call("jobs")).reverse().map((job) => {
    const item = document.createElement("li");
    const link = Object.assign(document.createElement("a"), { href: `#${job.id}`, textContent: job.name });
    item.append(link, ` (${job.state}, ${job.settings.count} circles)`);
    return item;
  });
  $("jobs").replaceChildren(...items);
}

// The address names the job on show, so that a reload finds it again.
async function follow() {
  events?.close();
  shown = null;
  $("job").hidden = true;
  $("drawing").removeAttribute("src");
  const hash = location.hash;
  await listJobs();
  if (!/^#\w+$/.test(hash)) return;
  const job = await call(`jobs/${hash.slice(1)}`);
  if (location.hash !== hash) return;
  const base = `${API}/jobs/${job.id}`;
  $("original").src = `${base}/original.png`;
  for (const link of $("downloads").children) link.href = `${base}/best.${link.dataset.format}`;
  events?.close();
  events = new EventSource(`${base}/events`);
  for (const kind of ["snapshot", "progress", "end"]) {
    events.addEventListener(kind, (event) => {
      if (kind === "end") event.target.close();
      show(JSON.parse(event.data));
    });
  }
}

async function describeSystem() {
  const system = await call("system");
  maxUploadBytes = system.max_upload_bytes;
  form.elements.count.max = system.max_circles;
  for (const name of Object.keys(system.backends)) form.elements.backend.add(new Option(name));
}

$("file").onchange = () => choose($("file").files[0]);
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = reporting((event) => {
  document.body.classList.remove("dragging");
  choose(event.dataTransfer.files[0]);
});
form.onsubmit = reporting(start);
$("drawing").onload = $("drawing").onerror = refreshDrawing;
$("cancel").onclick = reporting(() => call(`jobs/${shown.id}/cancel`, { method: "POST" }));
$("resume").onclick = reporting(() => call(`jobs/${shown.id}/resume`, { method: "POST" }).then(follow));
$("delete").onclick = reporting(async () => {
  await call(`jobs/${shown.id}`, { method: "DELETE" });
  location.hash = "";
});
window.onhashchange = reporting(follow);

reporting(() => Promise.all([describeSystem(), follow()]))();
