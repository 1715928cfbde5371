
// The timeline's filter. An address matches only whole, and never a longer one that begins like it.
function plainHost(text) {
  const host = text.trim().toLowerCase().replace(/[[\]]/g, "").replace(/\s+/g, "_");
  try {
    return host.includes(":") ? new URL(`http://[${host}]`).hostname.slice(1, -1) : host;
  } catch {
    return host;
  }
}

function hostTest(wanted, known) {
  if (/^[\d.]*\.$|:$/.test(wanted) && !known.has(wanted)) return (it) => it.startsWith(wanted);
  if (/^\d+\.[\d.]*$|:/.test(wanted)) return (it) => it === wanted;
  const name = wanted.replace(/\.$/, "");
  if (!known.has(name)) return (it) => it.includes(name);
  return (it) => it === name || it.endsWith(`.${name}`) || it.startsWith(`${name}.`);
}

function addHostFilter(table) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const rows = [...table.tBodies[0].rows].map((row) => [row, row.dataset.hosts.split(" ").map(plainHost)]);
  const known = new Set(rows.flatMap(([, hosts]) => hosts));
  const choices = make("datalist", { id: "timeline-hosts" });
  choices.append(...[...known].slice(0, 2000).map((value) => make("option", { value })));
  const input = make("input", {
    id: "timeline-host", type: "search", className: "filter", placeholder: "Address or name",
  });
  input.setAttribute("list", choices.id);
  const count = make("output", { id: "timeline-count" });
  const show = () => {
    const wanted = plainHost(input.value);
    const matches = hostTest(wanted, known);
    for (const [row, hosts] of rows) row.hidden = wanted !== "" && !hosts.some(matches);
    const [shown, all] = [rows.filter(([row]) => !row.hidden), rows].map((it) => it.length.toLocaleString("en"));
    count.textContent = `Showing ${shown} of ${all} ${rows.length === 1 ? "row" : "rows"}`;
  };
  input.addEventListener("input", show);
  const bar = make("p", { className: "host-filter" });
  bar.append(make("label", { htmlFor: input.id, textContent: "Filter by host" }), input, count, choices);
  table.parentNode.before(bar);
  show();
}

document.querySelectorAll("#timeline-table").forEach(addHostFilter);
