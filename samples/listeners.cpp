// Each window listens for changes of the theme, and none stops when it is closed.
#include <functional>
#include <memory>
#include <vector>

#include "heapscope.h"

struct Window {
  std::vector<char> pixels = std::vector<char>(100'000);
  void redraw() { pixels.assign(pixels.size(), 0); }
};

struct Theme {
  std::vector<std::function<void()>> listeners;
};

void show_and_close(Theme& theme) {
  const auto window = std::make_shared<Window>();
  theme.listeners.emplace_back([window] { window->redraw(); });
  heapscope_expect_freed(window.get());
}

int main() {
  Theme theme;
  for (int count = 0; count < 3; count++) show_and_close(theme);
  heapscope_snapshot("closed");
}
