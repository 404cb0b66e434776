const tabs = [...document.querySelectorAll("[role=tab]")];
const panelId = (tab) => tab.getAttribute("aria-controls");

function select(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(panelId(tab)).hidden = tab !== chosen;
  }
}

// The prefix keeps the browser from scrolling to the panel.
const linked = () => tabs.find((tab) => location.hash === `#/${panelId(tab)}`);
select(linked() ?? tabs[0]);
addEventListener("hashchange", () => linked() && select(linked()));

tabs.forEach((tab, position) => {
  tab.addEventListener("click", () => {
    select(tab);
    location.hash = `/${panelId(tab)}`;
  });
  tab.addEventListener("keydown", (event) => {
    const target = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    tabs.at(target % tabs.length).focus();
    document.activeElement.click();
  });
});

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const header = button.parentElement;
    const body = header.closest("table").tBodies[0];
    const opposite = { ascending: "descending", descending: "ascending" };
    const order = opposite[header.getAttribute("aria-sort")] ?? button.dataset.first;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    const compare = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[header.cellIndex].dataset);
      if (a.text !== undefined) return sign * a.text.localeCompare(b.text);
      if (a.value === "" || b.value === "") return (a.value === "") - (b.value === "");
      return sign * (a.value - b.value);
    };
    body.append(...[...body.rows].sort(compare));
  });
}
