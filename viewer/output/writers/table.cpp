#include "output/writers/table.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kNarrowestText = 24;

// A cell's remarks follow two spaces. They are shortened before its name is, unless they give a source line.
std::string fitted_cell(std::string_view cell, size_t width) {
  while (display_width(cell) > width) {
    const size_t remark = cell.rfind("  ");
    if (remark == cell.npos || remark == 0 ||
        (cell.find(':', remark) != cell.npos && cell.back() >= '0' && cell.back() <= '9'))
      break;
    cell = cell.substr(0, remark);
  }
  return ellipsize(cell, width);
}

}  // namespace

size_t line_width() {
  winsize window{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? std::max<size_t>(window.ws_col, 80)
                                                                             : 160;
}

std::string more_rows(size_t left_out) { return "(" + format_count(left_out) + " more; --top N shows them)"; }

Table::Table(std::vector<Column> columns, size_t indent) : columns_(std::move(columns)), indent_(indent) {}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back({std::move(cells), {}});
}

void Table::add_detail(std::string line) {
  line = printable(line);
  rows_.back().details.push_back(std::move(line));
}

std::vector<size_t> Table::column_widths() const {
  std::vector<size_t> widths(columns_.size());
  size_t* widest_text = nullptr;
  for (size_t column = 0; column < columns_.size(); ++column) {
    size_t& width = widths[column];
    width = display_width(columns_[column].title);
    for (const Row& row : rows_) {
      width = std::max(width, display_width(row.cells[column]));
      if (column + 1 < columns_.size()) continue;
      for (const std::string& detail : row.details) width = std::max(width, display_width(detail));
    }
    if (columns_[column].align == kLeft && (!widest_text || width > *widest_text)) widest_text = &width;
  }
  const size_t total = std::accumulate(widths.begin(), widths.end(), indent_ + kColumnGap * (widths.size() - 1));
  if (widest_text && total > line_width() && *widest_text > kNarrowestText) {
    *widest_text -= std::min(total - line_width(), *widest_text - kNarrowestText);
  }
  return widths;
}

std::string Table::text() const {
  const std::vector<size_t> widths = column_widths();
  std::string text;
  const auto add_line = [&](const std::vector<std::string>& cells) {
    std::string line(indent_, ' ');
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string cell = fitted_cell(cells[column], widths[column]);
      const size_t padding = widths[column] - display_width(cell);
      const size_t before = columns_[column].align == kRight ? padding : 0;
      line.append(before, ' ').append(cell).append(padding - before + kColumnGap, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  };

  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back(column.title);
  if (titles != std::vector<std::string>(columns_.size())) add_line(titles);
  for (const Row& row : rows_) {
    add_line(row.cells);
    std::vector<std::string> cells(columns_.size());
    for (const std::string& detail : row.details) {
      cells.back() = detail;
      add_line(cells);
    }
  }
  return text;
}

}  // namespace heapscope::output
