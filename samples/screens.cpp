// Screens that leak through a lambda's capture, while a list of std::weak_ptr watches them.
//
//   c++ -g -O2 samples/screens.cpp -o screens
//   heapscope record -o screens.heapscope -- ./screens
//   heapscope leaks screens.heapscope
//
// With the argument `fixed`, the lambda captures a std::weak_ptr and nothing leaks.
#include <cstdio>
#include <functional>
#include <memory>
#include <vector>

struct Button {
  std::function<void()> on_click;
};

struct Screen : std::enable_shared_from_this<Screen> {
  std::shared_ptr<Button> button = std::make_shared<Button>();
  std::vector<char> pixels = std::vector<char>(100'000);
  int clicks = 0;

  void wire() {
    button->on_click = [self = shared_from_this()] { ++self->clicks; };
  }

  void wire_weakly() {
    button->on_click = [weak = weak_from_this()] {
      if (auto self = weak.lock()) ++self->clicks;
    };
  }
};

std::vector<std::weak_ptr<Screen>> history;

int main(int argc, char**) {
  for (int opened = 0; opened < 10; ++opened) {
    auto screen = std::make_shared<Screen>();
    argc > 1 ? screen->wire_weakly() : screen->wire();
    screen->button->on_click();
    history.push_back(screen);
  }
  int alive = 0;
  for (const auto& screen : history) alive += !screen.expired();
  std::printf("%d closed screens are still alive\n", alive);
}
