// Links each operation's bar with its rows and, in VS Code, follows and moves the cursor.
"use strict";

const editor = typeof acquireVsCodeApi === "function" ? acquireVsCodeApi() : undefined;
const rows = [...document.querySelectorAll(".row")];
const keysOf = (element) => element?.dataset.keys?.split(" ") ?? [];

const elementsByKey = new Map();
for (const element of document.querySelectorAll("[data-keys]")) {
  for (const key of keysOf(element)) {
    if (!elementsByKey.has(key)) elementsByKey.set(key, []);
    elementsByKey.get(key).push(element);
  }
}

const marked = { current: [], linked: [] };
function mark(name, elements) {
  for (const element of marked[name]) element.classList.remove(name);
  for (const element of elements) element.classList.add(name);
  marked[name] = elements;
}

function link(element) {
  mark("linked", keysOf(element).flatMap((key) => elementsByKey.get(key)));
}

function select(row) {
  mark("current", [row]);
  link(row);
  const { top } = row.getBoundingClientRect();
  if (top < 40 || top > innerHeight - 40) scrollBy(0, top - innerHeight / 3);
}

// A comment or a directive has no row, so the next instruction stands for it.
function selectLine(line) {
  const lineOf = (row) => Number(row.dataset.line);
  if (marked.current.some((row) => lineOf(row) === line)) return;
  const row = rows.find((row) => lineOf(row) >= line) ?? rows.at(-1);
  if (row) select(row);
}

addEventListener("mouseover", ({ target }) => {
  link(target.closest("[data-keys]") ?? marked.current[0]);
});

// A bar stands for the row that issues it.
addEventListener("click", ({ target }) => {
  const [key] = keysOf(target.closest("g[data-keys]"));
  const issuer = elementsByKey.get(key)?.find((element) => element.dataset.issues === key);
  const clicked = issuer ?? target.closest("[data-line]");
  if (!clicked) return;
  const line = Number(clicked.dataset.line);
  if (clicked.matches(".row")) select(clicked);
  else selectLine(line);
  editor?.postMessage({ type: "reveal", line });
});

addEventListener("message", ({ data }) => {
  if (data?.type === "cursor") selectLine(data.line);
});

const overview = document.querySelector("aside");
if (overview) {
  const showPlace = () => {
    const { scrollHeight } = document.documentElement;
    overview.lastChild.style.top = `${(100 * scrollY) / scrollHeight}%`;
    overview.lastChild.style.height = `${(100 * innerHeight) / scrollHeight}%`;
  };
  for (const event of ["load", "scroll", "resize"]) addEventListener(event, showPlace);
  overview.addEventListener("click", ({ clientY }) => {
    const index = Math.floor((rows.length * clientY) / overview.clientHeight);
    scrollBy(0, rows[index].getBoundingClientRect().top - innerHeight / 2);
  });
}

const anchor = /^#L(\d+)$/.exec(location.hash);
if (anchor) selectLine(anchor[1] - 1);
editor?.postMessage({ type: "ready" });
