// Fetches the page again, and swaps in the parts that have changed. Without this, a page is merely still.
"use strict";

const PAUSE = 3000;
const PATIENCE = 20000;

function isInUse(part) {
  const selection = getSelection();
  return (
    [...part.querySelectorAll("input")].some((input) => input.value || input === document.activeElement) ||
    (!selection.isCollapsed && part.contains(selection.anchorNode))
  );
}

function swap(part, next) {
  // Whoever goes through the links by keyboard keeps their place.
  const focused = part.contains(document.activeElement) && document.activeElement.href;
  part.replaceWith(next);
  [...next.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
  if (reply.status === 401) return location.reload();
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  document.title = fresh.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (!next.isEqualNode(part) && !isInUse(part)) swap(part, next);
  }
}

async function follow() {
  const stale = document.getElementById("stale");
  let heardAt = new Date();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    if (document.hidden) continue;
    try {
      await refresh();
      heardAt = new Date();
      stale.hidden = true;
    } catch {
      // An old "all is well" must not pass for news.
      stale.textContent = `The agent does not answer. This page is as of ${heardAt.toLocaleTimeString()}.`;
      stale.hidden = false;
    }
  }
}

follow();
