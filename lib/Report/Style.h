//===- Style.h - The report's style sheet -----------------------*- C++ -*-===//

#ifndef TUNE_LIB_REPORT_STYLE_H
#define TUNE_LIB_REPORT_STYLE_H

namespace tune::html {

constexpr const char *styleSheet = R"css(
:root { color-scheme: light dark; --page: #fff; --card: #f3f5f8; --text: #1b2028;
  --faint: #596372; --rule: #dce0e6; --integer: #1763c6; --float: #9a5400;
  --chosen: #0b7a48; --budget: #c0293c }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171c; --card: #1f242c; --text: #e4e8ee; --faint: #9ba5b4;
    --rule: #323944; --integer: #6eb0ff; --float: #f0b35c; --chosen: #4fd596;
    --budget: #ff8794 } }
body { max-width: 1120px; margin: 0 auto; padding: 20px 24px; color: var(--text);
  background: var(--page); font: 14px/1.45 system-ui, sans-serif }
h1 { margin: 0; font-size: 22px; overflow-wrap: anywhere }
h2, summary { margin: 22px 0 4px; font-size: 16px; font-weight: 600 }
summary { cursor: pointer }
p { margin: 2px 0 8px }
p, small, th { color: var(--faint) }
.cards { display: flex; flex-wrap: wrap; gap: 10px; margin-top: 12px }
.cards div { flex: 1 1 170px; padding: 10px 14px; border-radius: 8px; background: var(--card) }
.cards b { display: block; font-size: 21px }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 3px 14px 3px 0; border-bottom: 1px solid var(--rule); text-align: left;
  white-space: nowrap }
th { font-weight: 500; vertical-align: bottom }
td.name { min-width: 9em; white-space: normal; overflow-wrap: anywhere }
td.prose { white-space: normal }
.number { text-align: right }
.part { padding-left: 1.5em }
.integer { color: var(--integer) }
.float { color: var(--float) }
.conversion { color: var(--faint) }
.bar { display: block; height: 8px; border-radius: 2px; background: currentColor }
td.bars { width: 80px; min-width: 80px }
svg { display: block; width: 100%; min-width: 640px; font-size: 12px }
svg text { fill: var(--faint) }
svg .middle { text-anchor: middle }
svg .end { text-anchor: end }
line.grid { stroke: var(--rule) }
line.float { stroke: var(--float); stroke-dasharray: 2 4 }
line.budget { stroke: var(--budget); stroke-dasharray: 6 4 }
svg text.budget { fill: var(--budget) }
.frontier { fill: none; stroke: var(--integer); stroke-width: 1.5 }
.measured { fill: var(--integer); stroke: var(--integer) }
.estimated { fill: var(--page); stroke: var(--integer) }
svg .chosen { fill: var(--chosen); stroke: var(--page); stroke-width: 4; paint-order: stroke;
  font-weight: 600 }
)css";

} // namespace tune::html

#endif // TUNE_LIB_REPORT_STYLE_H
