// Keeps the screen current. Every screen and action also works without this.
"use strict";

const PULSE_MS = 1000;
const FRESH_MS = 30000; // for ages, and for edits that no daemon reports
const SILENT_MS = 10000; // a tunnel that has died, or a stopped process, gives no error
const offline = document.getElementById("offline");
const live = document.getElementById("live");
const FOCUSABLE = "a, button, summary, [tabindex]";
let stamp = live.dataset.stamp;
let shown = live.innerHTML;
let readAt = Date.now();

async function fetched(address) {
  const response = await fetch(address);
  if (response.status === 401 || response.status === 403) throw new Error("signed out");
  return response;
}

async function parsed(address) {
  return new DOMParser().parseFromString(await (await fetched(address)).text(), "text/html");
}

const summaryOf = (details) => details.querySelector("summary").textContent;
const spoken = (region) => [...region.querySelectorAll("[data-speak]")].map((each) => each.textContent).join(". ");

// Swaps in the screen as it is now, and keeps what is unfolded and what has the focus.
async function refresh() {
  const fresh = (await parsed(location.href)).getElementById("live");
  if ("error" in live.dataset && !("error" in fresh.dataset)) return location.reload(); // it has parts that are not live
  stamp = fresh.dataset.stamp;
  readAt = Date.now();
  if (fresh.innerHTML === shown) return;
  shown = fresh.innerHTML;
  const isOpen = new Map([...live.querySelectorAll("details")].map((each) => [summaryOf(each), each.open]));
  const scrolled = [...live.querySelectorAll(".files, .scroll")].map((each) => [each.scrollLeft, each.scrollTop]);
  const focused = live.contains(document.activeElement) && document.activeElement.outerHTML;
  const said = spoken(live);
  live.replaceChildren(...fresh.childNodes);
  for (const each of live.querySelectorAll("details")) each.open = isOpen.get(summaryOf(each)) ?? each.open;
  live.querySelectorAll(".files, .scroll").forEach((each, at) => each.scrollTo(...(scrolled[at] ?? [0, 0])));
  if (focused) [...live.querySelectorAll(FOCUSABLE)].find((each) => each.outerHTML === focused)?.focus({ preventScroll: true });
  if (spoken(live) !== said) document.getElementById("spoken").textContent = spoken(live);
  watchOrigins();
  followJob();
}

// Whoever has seen a job run gets its result.
function followJob() {
  const number = live.querySelector("[data-running]")?.dataset.running;
  if (!number) return;
  const address = new URL(location.href);
  address.searchParams.set("job", number);
  history.replaceState(null, "", address);
}

function showProgress({ label, done, total }) {
  const bar = document.querySelector("#job progress");
  if (!bar || !label) return;
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
  const counted = total ? `: ${done.toLocaleString()} of ${total.toLocaleString()}` : "";
  document.getElementById("step").textContent = label + counted;
}

function showLost(isLost) {
  offline.hidden = !isLost;
  live.classList.toggle("stale", isLost);
}

async function pulse() {
  let isLost = !offline.hidden; // a hidden tab asks nothing, and so learns nothing
  const silence = setTimeout(showLost, SILENT_MS, true);
  try {
    if (!document.hidden) {
      const now = await (await fetched("/pulse")).json();
      if (stamp && (now.stamp !== stamp || Date.now() - readAt > FRESH_MS)) await refresh();
      showProgress(now.progress);
      isLost = false;
    }
  } catch {
    isLost = true;
  }
  clearTimeout(silence);
  showLost(isLost);
  setTimeout(pulse, document.querySelector("#job progress") ? PULSE_MS / 4 : PULSE_MS);
}

// A search's origins are asked for one file at a time, as each comes into sight.
let asking = Promise.resolve();
const inSight = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    inSight.unobserve(target);
    asking = asking.then(() => target.isConnected && showOrigins(target)).catch(() => {});
  }
});

async function showOrigins(section) {
  for (const origin of (await parsed(section.dataset.origins)).querySelectorAll("[data-line]")) {
    const slot = section.querySelector(`[data-line="${origin.dataset.line}"]`);
    if (slot?.dataset.text === origin.dataset.text) slot.replaceChildren(...origin.childNodes);
  }
}

function watchOrigins() {
  for (const section of live.querySelectorAll("[data-origins]")) inSight.observe(section);
}

let isSending = false;
document.addEventListener("submit", (event) => {
  if (!offline.hidden && document.querySelector("textarea")) {
    event.preventDefault(); // the browser's error page would take the place of the text
    offline.scrollIntoView();
    return;
  }
  isSending = true;
  event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  isSending = false;
  for (const button of document.querySelectorAll("button[aria-busy]")) button.removeAttribute("aria-busy");
});
addEventListener("beforeunload", (event) => {
  const editor = document.querySelector("textarea");
  if (editor && editor.value !== editor.defaultValue && !isSending) event.preventDefault();
});
addEventListener("focus", () => (readAt = 0));

if (new URLSearchParams(location.search).has("token")) history.replaceState(null, "", location.pathname);
watchOrigins();
followJob();
pulse();
