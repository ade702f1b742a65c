// Sortable tables. All text enters the page as text nodes, never as markup.

const MOST_ROWS = 500;
// By table id: the heading that it is sorted by, and the direction.
const sortings = { trials: { title: "T", sign: -1 } };

// For a figure with no rows behind it.
const DASH = "–";

const byId = (id) => document.getElementById(id);
const decimal = (value) => (value == null ? DASH : value.toFixed(4));
const percent = (value) => (value == null ? DASH : `${(100 * value).toFixed(1)}%`);
const individual = ({ layers, nodes, masking }) => `[${layers}, ${nodes}, ${masking.toFixed(2)}]`;

function element(tag, content, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[content].flat());
  return made;
}

// The figures at the top of the page, but for those without a value.
function showFigures(figures) {
  const shown = Object.entries(figures).filter(([, value]) => value && value !== DASH);
  byId("figures").replaceChildren(...shown.map(([name, value]) => element("div", [element("dt", name), element("dd", value)])));
}

const textColumn = (title, key) => ({ title, key, className: "text", show: (value) => value ?? "" });
const numberColumn = (title, key, show = String) => ({ title, key, className: "", show });

function fillTable(id, columns, rows) {
  const { title: sortedBy, sign } = sortings[id] ?? {};
  const key = columns.find(({ title }) => title === sortedBy)?.key;
  // Rows without a value come last in either direction.
  const order = (a, b) => (a == null) - (b == null) || sign * ((a > b) - (a < b));
  const sorted = key ? [...rows].sort((a, b) => order(a[key], b[key])) : rows;

  const heading = ({ title, className }) => {
    const onclick = () => {
      sortings[id] = { title, sign: title === sortedBy ? -sign : 1 };
      fillTable(id, columns, rows);
    };
    const cell = element("th", element("button", title, { onclick }), { className });
    if (title === sortedBy) cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    return cell;
  };
  const line = (row) => element("tr", columns.map(({ key, className, show }) => element("td", show(row[key], row), { className })));
  const cut = rows.length > MOST_ROWS ? [element("caption", `The first ${MOST_ROWS} of ${rows.length} rows in this order.`)] : [];
  byId(id).replaceChildren(...cut, element("thead", element("tr", columns.map(heading))), element("tbody", sorted.slice(0, MOST_ROWS).map(line)));
}
