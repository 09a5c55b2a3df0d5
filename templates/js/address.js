// Keeps the page's address and the reader's choices in step, so that links, Back and reloading work.
//
// An address such as #pairs&output=Gentoo&pair=2 has a section, and then the choices that differ
// from their defaults. A link within the page names only what it changes.
import { byId, element } from "./dom.js";
import { DEFAULTS, setState, state, stateAfter, watch } from "./state.js";

// An address that names one of these choices, and no section, leads to this section.
const SECTION_OF_CHOICE = { feature: "curves", pair: "pairs" };

export function startAddress() {
  document.addEventListener("click", followLink);
  addEventListener("popstate", (event) => {
    // The browser scrolls back by itself to an address that the page has been at before.
    if (event.state === null) openAddress();
    else setState({ ...DEFAULTS, ...choicesIn(location.hash) });
  });
  openAddress();
}

// Changes some choices. With `replace`, Back passes over this step: for typing, and the like.
export function choose(changes, { replace = false } = {}) {
  const next = stateAfter(changes);
  const address = addressOf(next);
  const isNewStep = !replace && address !== addressOf(state);
  remember(address, isNewStep ? "pushState" : "replaceState");
  setState(next);
}

// Makes a menu, a checkbox or a search box set one choice, and show it.
export function bindControl(input, key) {
  const property = input.type === "checkbox" ? "checked" : "value";
  const isTyped = input.type === "search";
  input.addEventListener(isTyped ? "input" : "change", () => {
    choose({ [key]: input[property], section: sectionOf(input) }, { replace: isTyped });
  });
  watch([key], () => {
    // A menu that has no option for the choice is set by the code that fills it.
    const isOffered = !input.options || [...input.options].some((one) => one.value === state[key]);
    if (isOffered) input[property] = state[key];
  });
}

export function sectionOf(node) {
  if (state.section === "lineup") return state.section; // the quiz stays alone
  return node.closest("section")?.id ?? state.section;
}

// Tells the reader whenever a choice names nothing. `noun` says what it should have named.
export function expectKnown(key, noun, isKnown, advice = "") {
  const notice = element("p", "notice");
  notice.setAttribute("role", "alert");
  notice.hidden = true;
  const bar = document.querySelector(".bar");
  const notices = bar.querySelector(".notices") ?? bar.appendChild(element("div", "notices"));
  notices.append(notice);
  watch([key, "output"], () => {
    notice.hidden = state[key] === "" || isKnown(state[key]);
    notice.textContent = notice.hidden ? "" : `This page has no ${noun} “${state[key]}”. ${advice}`;
  });
}

function choicesIn(address) {
  const choices = {};
  // A plus sign in an address is itself, not a space.
  for (const [key, value] of new URLSearchParams(address.slice(1).replaceAll("+", "%2B"))) {
    if (value === "") choices.section ??= key;
    else if (typeof DEFAULTS[key] === "boolean") choices[key] = value === "1";
    else if (typeof DEFAULTS[key] === "string") choices[key] = value;
  }
  choices.section ??= impliedSection(choices);
  return choices;
}

function addressOf({ section, ...choices }) {
  const parts = [];
  if (section !== impliedSection(choices)) parts.push(encodeURIComponent(section || "top"));
  for (const [key, value] of Object.entries(choices)) {
    const text = value === true ? "1" : encodeURIComponent(value);
    if (value !== DEFAULTS[key]) parts.push(`${key}=${text}`);
  }
  return `#${parts.join("&")}`;
}

function impliedSection(choices) {
  const named = Object.keys(SECTION_OF_CHOICE).find((key) => choices[key]);
  return SECTION_OF_CHOICE[named] ?? "";
}

function openAddress() {
  remember(location.href, "replaceState");
  setState({ ...DEFAULTS, ...choicesIn(location.hash) });
  goToSection();
}

// In a notebook's frame the browser would load the notebook itself, so links are followed here.
function followLink(event) {
  const address = event.target.closest('a[href^="#"]')?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(address, event.target);
}

// Opens an address within the page, for the element `from` that was clicked.
export function follow(address, from) {
  choose(choicesIn(address));
  // A link to a chart that stands in the same section brings the chart itself into view.
  const target = from.closest("[data-leads-to]")?.dataset.leadsTo;
  if (target) byId(target).scrollIntoView({ block: "nearest" });
  else goToSection();
}

function remember(address, method) {
  const isInNotebook = location.protocol === "about:";
  if (!isInNotebook) history[method]({}, "", address);
}

function goToSection() {
  const section = byId(state.section === "lineup" ? "quiz" : state.section);
  if (!section) return;
  section.scrollIntoView();
  const heading = section.querySelector("h2");
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
}
