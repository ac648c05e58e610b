"use strict";
const periods = JSON.parse(document.querySelector("main").dataset.periods);
const normalizeText = (text) => text.toLowerCase().replaceAll("_", " ");
const topics = [...document.querySelectorAll("tr[data-topic]")].map((row) => {
  const section = document.getElementById(`topic-${row.dataset.topic}`);
  const label = row.querySelector("bdi");
  const parts = [label, row.cells[5], ...section.querySelectorAll("dd, .periods div div")];
  return { row, section, text: normalizeText(parts.map((part) => part.textContent).join(" ")) };
});

document.getElementById("search").addEventListener("input", (event) => {
  const words = normalizeText(event.target.value).split(/\s+/).filter(Boolean);
  for (const { row, section, text } of topics) {
    row.hidden = section.hidden = !words.every((word) => text.includes(word));
  }
  const matchCount = topics.filter(({ row }) => !row.hidden).length;
  const output = document.getElementById("match-count");
  output.value = words.length ? `${matchCount} of ${topics.length} topics` : "";
});

for (const chart of document.querySelectorAll(".trend")) {
  const [svg, line, band, output] = ["svg", "polyline", ".band", "output"].map((part) =>
    chart.querySelector(part),
  );
  const formatShare = (shape, index) => {
    const height = Math.abs(shape.points[index].y) / svg.viewBox.baseVal.height;
    return `${(100 * chart.dataset.yLimit * height).toFixed(1)}%`;
  };
  svg.addEventListener("pointermove", (event) => {
    const { left, width } = svg.getBoundingClientRect();
    const lastIndex = periods.length - 1;
    const position = ((event.clientX - left) / width) * lastIndex;
    const index = Math.max(0, Math.min(lastIndex, Math.round(position)));
    const lowerIndex = 2 * lastIndex + 1 - index; // the band lists its lower edge in reverse
    const interval = band ? ` (${formatShare(band, lowerIndex)} to ${formatShare(band, index)})` : "";
    output.value = `${periods[index]}: ${formatShare(line, index)}${interval}`;
  });
  svg.addEventListener("pointerleave", () => (output.value = ""));
}
