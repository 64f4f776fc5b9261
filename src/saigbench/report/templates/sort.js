// The first click on a heading puts the best first, and the next reverses that. Controls stay below.
for (const heading of document.querySelectorAll("th")) {
  const table = heading.closest("table");
  const numeric = heading.classList.contains("number");
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return numeric ? Number(cell.dataset.value) : cell.textContent;
  };
  const sort = () => {
    const before = heading.getAttribute("aria-sort");
    const isPlace = table.classList.contains("ranks") && heading.cellIndex > 1;
    const lowFirst = !numeric || isPlace || heading.textContent.includes("↓");
    const ascending = before ? before === "descending" : lowFirst;
    for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const rows = [...table.tBodies[0].rows].sort((first, second) => {
      const [a, b] = [key(first), key(second)];
      if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
      return (numeric ? a - b : a.localeCompare(b)) * (ascending ? 1 : -1);
    });
    table.tBodies[0].append(...rows);
  };
  heading.tabIndex = 0;
  heading.addEventListener("click", sort);
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sort());
}

// Paper cannot be clicked, so what a reader needs is unfolded for printing.
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll(".fold, #worst details, #cases details")) fold.open = true;
});
