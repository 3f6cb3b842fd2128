#include <memory>

struct Window;

struct Button {
  std::shared_ptr<Window> parent;
};

struct Window {
  std::shared_ptr<Button> accept, cancel;
};

void open_window(std::shared_ptr<Button> Window::*place) {
  const auto window = std::make_shared<Window>();
  (*window).*place = std::make_shared<Button>();
  ((*window).*place)->parent = window;
}

int main() {
  open_window(&Window::accept);
  open_window(&Window::cancel);
}
