// Keeps the queue up to date. It polls a short version, and fetches the page when that changes.
// A form is never replaced, so what was typed stays. All else works without this script.

const POLL_MS = 2000;
/** The server counts each refused login, so an ended one is tried seldom. */
const LOGGED_OUT_POLL_MS = 30_000;
/** Tiles, evidence and times change without the version. */
const REFRESH_MS = 60_000;
const PATIENCE_MS = { version: 10_000, page: 120_000 };
const NEWS_MS = 10_000;
const HOLD_MS = 1000;

const live = document.getElementById("live") ?? document.createElement("div");
let version = live.dataset.version;
let refreshed = Date.now();
let isBusy = false;
let isLeaving = false;
let nextPoll = 0;
let newsEnds = 0;
/** @type {{x: number, y: number} | undefined} */
let pointer;

class LoggedOut extends Error {}

/** @param {string} path @param {number} patience */
async function read(path, patience) {
  const response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(patience) });
  if (response.status === 401 || response.status === 403) throw new LoggedOut();
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

async function poll() {
  if (isBusy) return;
  isBusy = true;
  clearTimeout(nextPoll);
  let pause = POLL_MS;
  try {
    const isOld = !document.hidden && Date.now() - refreshed > REFRESH_MS;
    const hasChanged = (await read("/console/version", PATIENCE_MS.version)) !== version;
    if ((hasChanged || isOld) && !isLeaving) {
      const page = new DOMParser().parseFromString(await read("/console", PATIENCE_MS.page), "text/html");
      steadily(update.bind(null, page));
    }
    clearEnded();
  } catch (error) {
    if (error instanceof LoggedOut) {
      pause = LOGGED_OUT_POLL_MS;
      steadily(warn.bind(null, "Your login has ended, so this page is out of date. ", "Log in"));
    } else if (!isLeaving) {
      steadily(warn.bind(null, "The server does not answer, so this page is out of date. Trying again."));
    }
  }
  isBusy = false;
  nextPoll = window.setTimeout(() => void poll(), pause);
}

/** @param {Document} page */
function update(page) {
  if (isLeaving) return;
  const news = version === undefined ? ["The queue is up to date again."] : [];
  version = page.getElementById("live")?.dataset.version;
  refreshed = Date.now();
  document.title = page.title;
  for (const list of document.querySelectorAll("[data-list]")) {
    const fresh = page.getElementById(list.id);
    if (fresh) news.push(...updateList(list, fresh));
  }
  // After a new login in another tab, the forms need its secret.
  const secret = page.querySelector("[name=csrf]")?.getAttribute("value") ?? "";
  for (const field of document.querySelectorAll(`[name=csrf]:not([value="${secret}"])`)) {
    field.setAttribute("value", secret);
  }
  for (const name of [".who", "footer"]) {
    document.querySelector(name)?.replaceWith(page.querySelector(name) ?? "");
  }
  if (news.length > 0) announce(news.join(" "));
}

/** Gives the news. @param {Element} list @param {Element} freshList */
function updateList(list, freshList) {
  const news = [];
  const fresh = [...freshList.children];
  for (const old of [...list.children]) {
    if (old.classList.contains("ended") || fresh.some((one) => one.id === old.id)) continue;
    if (!old.querySelector("form")) old.remove();
    // What the server cannot read may still wait.
    else if (!freshList.hasAttribute("data-partial")) news.push(end(old));
  }
  for (const item of fresh) {
    const old = document.getElementById(item.id);
    if (old && !old.classList.contains("ended")) {
      updateItem(old, item);
      continue;
    }
    // What was acknowledged can go wrong again.
    old?.remove();
    list.append(item);
    if (item.hasAttribute("data-news")) news.push(`${item.getAttribute("data-news") ?? ""}.`);
  }
  return news;
}

/** @param {Element} old @param {Element} fresh */
function updateItem(old, fresh) {
  if (!old.querySelector("form")) {
    if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
    return;
  }
  old.querySelector(".approve")?.toggleAttribute("disabled", fresh.querySelector(".approve:disabled") !== null);
  for (const name of [":scope > header", ":scope > .body"]) {
    const [part, freshPart] = [old.querySelector(name), fresh.querySelector(name)];
    if (freshPart && !part?.isEqualNode(freshPart)) part?.replaceWith(freshPart);
  }
}

/** A card that is over keeps its place for now, with a link for its buttons. @param {Element} card */
function end(card) {
  const heading = card.querySelector("h2 a");
  const buttons = card.querySelector(".buttons");
  const hadFocus = buttons?.contains(document.activeElement);
  const link = anchor("No longer waits: see why", heading?.getAttribute("href") ?? "/console");
  link.className = "button";
  buttons?.replaceChildren(link);
  if (hadFocus) link.focus({ preventScroll: true });
  card.classList.add("ended");
  card.setAttribute("data-ended", String(Date.now()));
  return `No longer waits: ${heading?.textContent ?? ""}.`;
}

/** Takes out the cards that are over, once nobody is at work on them or points at any card. */
function clearEnded() {
  if (!document.hidden && document.querySelector(".stack:hover")) return;
  for (const card of document.querySelectorAll(".ended")) {
    const isNew = Date.now() - Number(card.getAttribute("data-ended")) < NEWS_MS;
    const isInUse = card.contains(document.activeElement) || card.querySelector("textarea")?.value;
    if (!isNew && !isInUse) steadily(card.remove.bind(card));
  }
}

/** Makes a change, and keeps the focus and the form that is in use where they are. @param {() => void} change */
function steadily(change) {
  const focused = document.activeElement;
  const owner = focused?.closest("[data-list] > *")?.id;
  const card = underPointer()?.closest(".stack > *") ?? focused?.closest(".stack > *");
  const form = card?.querySelector("form");
  const top = form?.getBoundingClientRect().top ?? 0;
  const places = new Map([...document.querySelectorAll(".approve")].map((one) => [one, place(one)]));
  change();
  if (form?.isConnected) window.scrollBy(0, form.getBoundingClientRect().top - top);
  if (owner && !focused.isConnected) {
    const links = [...(document.getElementById(owner)?.querySelectorAll("a") ?? [])];
    const same = links.find((one) => one.getAttribute("href") === focused.getAttribute("href"));
    (same ?? links[0])?.focus({ preventScroll: true });
  }
  for (const button of document.querySelectorAll(".approve")) {
    if (Math.abs(place(button) - (places.get(button) ?? Infinity)) > 2) hold(button);
  }
}

/** A button that is new or has moved takes no click for a moment, nor from a pointer that it came under. @param {Element} button */
function hold(button) {
  const release = () => {
    button.classList.remove("held");
  };
  button.classList.add("held");
  if (underPointer() === button) button.addEventListener("pointerleave", release, { once: true });
  else setTimeout(release, HOLD_MS);
}

/** @param {Element} element */
function place(element) {
  return element.getBoundingClientRect().top;
}

function underPointer() {
  return pointer && document.elementFromPoint(pointer.x, pointer.y);
}

/** @param {string} words @param {string} address */
function anchor(words, address) {
  return Object.assign(document.createElement("a"), { textContent: words, href: address });
}

/** @param {string} words */
function announce(words) {
  clearTimeout(newsEnds);
  live.className = "";
  live.textContent = words;
  newsEnds = window.setTimeout(() => (live.textContent = ""), NEWS_MS);
}

/** @param {string} words @param {string} [linkWords] */
function warn(words, linkWords = "") {
  if (live.textContent === words + linkWords) return;
  clearTimeout(newsEnds);
  version = undefined;
  document.title = "(!) Out of date · soc-mcp";
  live.className = "bad";
  live.replaceChildren(words);
  // In a tab of its own, so that this one keeps its notes.
  if (linkWords) live.append(Object.assign(anchor(linkWords, "/console"), { target: "_blank" }));
  document.getElementById("waiting")?.setAttribute("class", "tile bad");
  document.querySelector("#waiting strong")?.replaceChildren("Unknown");
  document.querySelector("#waiting p")?.replaceChildren("This page is out of date");
}

// A pointer that rests while the page loads gives only `pointerover`.
for (const kind of /** @type {const} */ (["pointerover", "pointermove"])) {
  document.addEventListener(kind, (event) => {
    pointer = event.pointerType === "touch" ? undefined : { x: event.clientX, y: event.clientY };
  });
}
document.documentElement.addEventListener("pointerleave", () => (pointer = undefined));
document.addEventListener("click", (event) => {
  // A key's click has no count, and goes to the button that has the focus.
  if (event.detail > 0 && event.target instanceof Element && event.target.closest(".held")) {
    event.preventDefault();
  }
});
// While a responder runs, this page is still shown, and must not call its own decision another's.
document.addEventListener("submit", (event) => {
  isLeaving = true;
  event.submitter?.classList.add("busy");
  announce("Sent. Waiting for the result.");
  setTimeout(() => (isLeaving = false), REFRESH_MS);
});
window.addEventListener("pageshow", () => {
  isLeaving = false;
  document.querySelector(".busy")?.classList.remove("busy");
  void poll();
});
document.addEventListener("visibilitychange", () => void poll());

export {};
