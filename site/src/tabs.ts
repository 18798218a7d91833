// The tabs beside the program.

const tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];

export function showTab(name: "picture" | "report" | "repl") {
  select(tabs.findIndex((tab) => tab.id === `${name}-tab`));
}

function select(chosen: number) {
  tabs.forEach((tab, place) => {
    tab.ariaSelected = String(place === chosen);
    tab.tabIndex = place === chosen ? 0 : -1;
    const panel = document.getElementById(tab.getAttribute("aria-controls") ?? "");
    panel?.toggleAttribute("hidden", place !== chosen);
  });
}

tabs.forEach((tab, place) => {
  tab.onclick = () => select(place);
  tab.onkeydown = ({ key }) => {
    const by = { ArrowRight: 1, ArrowLeft: tabs.length - 1 }[key];
    if (!by) return;
    select((place + by) % tabs.length);
    tabs[(place + by) % tabs.length].focus();
  };
});
