#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace heapscope::output {

// The width that text is shortened to: the terminal's, within reason, else 160.
size_t line_width();

template <typename Row>
std::span<const Row> first_rows(const std::vector<Row>& rows, size_t limit) {
  return {rows.data(), rows.size() < limit ? rows.size() : limit};
}
std::string more_rows(size_t left_out);  // "(12 more; --top N shows them)"

// Aligned columns. Cells are made printable, and the widest text column is shortened when a line is too long.
class Table {
 public:
  enum Align { kLeft, kRight };
  struct Column {
    std::string title;  // a table without any title has no heading
    Align align = kRight;
  };

  explicit Table(std::vector<Column> columns, size_t indent = 0);

  void add_row(std::vector<std::string> cells);
  void add_detail(std::string line);  // below the last row, starting at the last column
  bool empty() const { return rows_.empty(); }
  std::string text() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::vector<std::string> details;
  };

  std::vector<size_t> column_widths() const;

  std::vector<Column> columns_;
  size_t indent_;
  std::vector<Row> rows_;
};

}  // namespace heapscope::output
