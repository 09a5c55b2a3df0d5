// Links within the page. In a notebook's frame a bare "#..." would load the notebook itself, so they are followed here.

export function followLinks(route) {
  let routed = null;
  const routeOnce = (hash) => {
    routed = hash;
    route(hash.slice(1));
  };
  document.addEventListener("click", (event) => {
    const target = event.target.closest('a[href^="#"]')?.getAttribute("href");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (target !== location.hash) remember(target, "pushState");
    routeOnce(target);
  });
  addEventListener("hashchange", () => routeOnce(location.hash));
  addEventListener("popstate", () => location.hash !== routed && routeOnce(location.hash));
  routeOnce(location.hash);
}

// A plus sign in a fragment is itself, not a space.
export const parameters = (fragment) => new URLSearchParams(fragment.replaceAll("+", "%2B"));

export function remember(hash, how = "replaceState") {
  if (location.protocol !== "about:") history[how](null, "", hash);
}

export function goTo(section) {
  if (!section) return;
  section.scrollIntoView();
  const heading = section.querySelector("h2");
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
}
