#include "report/page.h"

#include <fmt/core.h>

#include "report/formats.h"

namespace retrodict::impl {
namespace {

constexpr std::string_view kPageHead = R"(
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<style>
:root { --paper: #fff; --ink: #222; --muted: #626262; --rule: #e4e4e4; --shade: #f6f6f4;
  --good: #00785a; --caution: #a66a00; --bad: #c23b00 }
body { margin: 0; background: var(--paper); color: var(--ink);
  font: 16px/1.5 system-ui, Helvetica, Arial, sans-serif }
main { max-width: 820px; margin: 0 auto; padding: 40px 20px 64px; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 17px; font-weight: 500; color: var(--muted) }
h2 { margin: 48px 0 14px; padding-bottom: 6px; font-size: 20px; border-bottom: 1px solid var(--rule) }
.headline { margin: 8px 0 10px; font-size: 27px; line-height: 1.25; font-weight: 650 }
aside { margin: 20px 0; padding: 10px 16px; background: var(--shade); border-left: 4px solid var(--tone) }
aside strong { color: var(--tone) }
aside ul { margin: 4px 0 0; padding-left: 20px; font-size: 15px }
.good { --tone: var(--good) } .caution { --tone: var(--caution) } .bad { --tone: var(--bad) }
figure { margin: 26px 0 }
svg { display: block; max-width: 100%; height: auto; margin: 0 auto }
figcaption, .caption, summary { font-size: 14px; color: var(--muted) }
figcaption { margin-top: 8px } figcaption b { color: var(--ink) }
.caption { margin: 22px 0 6px } summary { cursor: pointer; margin: 8px 0 }
button { font: inherit; font-size: 12px; padding: 0 8px; color: var(--muted); cursor: pointer;
  background: none; border: 1px solid var(--rule); border-radius: 4px }
button:hover { color: var(--ink); border-color: var(--muted) }
.wide { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums;
  border-block: 1.5px solid var(--ink) }
th, td { padding: 4px 9px; text-align: right; overflow-wrap: normal }
td { white-space: nowrap }
th { font-weight: 600; border-bottom: 1px solid var(--muted) }
.text { text-align: left; white-space: normal } td.long { overflow-wrap: anywhere; min-width: 10em }
tbody tr:nth-child(even) { background: var(--shade) } .marked { font-weight: 650 }
pre { padding: 14px 16px; background: var(--shade); font-size: 13px; white-space: pre-wrap }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --paper: #17191c; --ink: #e6e6e6; --muted: #a4a7ab; --rule: #34373c;
    --shade: #202328; --good: #3ecf9f; --caution: #f0b43c; --bad: #ff8552 }
  [fill="#fff"] { fill: var(--paper) } [stroke="#fff"] { stroke: var(--paper) }
  [fill="#222"] { fill: var(--ink) } [stroke="#222"] { stroke: var(--ink) }
  [fill="#777"] { fill: var(--muted) } [stroke="#777"] { stroke: var(--muted) }
  [fill="#e4e4e4"] { fill: var(--rule) } [stroke="#e4e4e4"] { stroke: var(--rule) }
  [fill="#0072b2"] { fill: #3d9bd9 } [stroke="#0072b2"] { stroke: #3d9bd9 }
  [fill="#56b4e9"] { fill: #b5e0f7 } [stroke="#56b4e9"] { stroke: #b5e0f7 }
}
@media print {
  main { padding: 0 } button, details:not([open]) { display: none }
  figure, aside, tr { break-inside: avoid } h2, .caption { break-after: avoid }
  table { font-size: 12px } .wide { overflow: visible }
}
</style>
)";

constexpr std::string_view kPageEnd = R"(</main>
<script>
for (const button of document.querySelectorAll("figure button")) {
  button.onclick = () => {
    const figure = button.closest("figure");
    const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
    link.download = figure.id + ".svg";
    link.click();
  };
}
</script>
</body>
</html>
)";

}  // namespace

Page::Page(std::string_view title) : html_(kReportOpening) {
  html_ += kPageHead;
  element("title", title);
  html_ += "\n</head>\n<body>\n<main>\n";
  element("h1", title);
}

void Page::element(std::string_view tag, std::string_view text, std::string_view attributes) {
  html_.append("<").append(tag).append(attributes).append(">").append(markup_text(text));
  html_.append("</").append(tag).append(">");
}

void Page::lead(std::string_view headline, std::string_view detail) {
  element("p", headline, " class=\"headline\"");
  paragraph(detail);
}

void Page::callout(Tone tone, std::string_view heading, const std::vector<std::string>& items) {
  constexpr std::array kClasses{"good", "caution", "bad"};
  html_ += fmt::format("\n<aside class=\"{}\">", kClasses[static_cast<size_t>(tone)]);
  element("strong", heading);
  list(items);
  html_ += "</aside>\n";
}

void Page::section(std::string_view heading) {
  html_ += '\n';
  element("h2", heading);
}

void Page::paragraph(std::string_view text) {
  if (!text.empty()) element("p", text);
}

void Page::list(const std::vector<std::string>& items) {
  if (items.empty()) return;
  html_ += "<ul>";
  for (const std::string& item : items) element("li", item);
  html_ += "</ul>\n";
}

void Page::table(std::string_view caption, const TextTable& table) {
  constexpr size_t kLongestUnbroken = 24;
  if (table.rows.empty()) return;
  const auto add_cells = [&](std::string_view tag, const std::vector<std::string>& cells) {
    for (size_t c = 0; c < table.header.size(); ++c) {
      const std::string cell = c < cells.size() ? cells[c] : "";
      const char* kind =
          cell.size() > kLongestUnbroken ? R"( class="text long")" : R"( class="text")";
      element(tag, cell, table.holds_text(c) ? kind : "");
    }
    html_ += "</tr>\n";
  };
  if (!caption.empty()) element("p", caption, " class=\"caption\"");
  html_ += "\n<div class=\"wide\"><table><thead><tr>";
  add_cells("th", table.header);
  html_ += "</thead><tbody>";
  for (size_t r = 0; r < table.rows.size(); ++r) {
    html_ += table.marks(r) ? "<tr class=\"marked\">" : "<tr>";
    add_cells("td", table.rows[r]);
  }
  html_ += "</tbody></table></div>\n";
}

void Page::folded_table(std::string_view summary, const TextTable& contents) {
  if (contents.rows.empty()) return;
  html_ += "<details>";
  element("summary", summary);
  table("", contents);
  html_ += "</details>\n";
}

void Page::listing(std::string_view text) { element("pre", text); }

void Page::figures(const std::vector<Figure>& figures) {
  for (const Figure& figure : figures) {
    html_.append("\n<figure id=\"").append(figure.name).append("\">").append(figure.svg);
    html_ +=
        fmt::format("<figcaption><b>Figure {}.</b> {} <button>Save as SVG</button></figcaption>",
                    ++figure_count_, markup_text(figure.caption));
    html_ += "</figure>\n";
  }
}

std::string Page::finish() && { return std::move(html_.append(kPageEnd)); }

}  // namespace retrodict::impl
