// Three windows are closed. The argument says what still has them then.
#include <sys/wait.h>
#include <unistd.h>

#include <memory>
#include <string_view>
#include <vector>

#include "heapscope.h"

struct Model {
  char text[100];
};

struct Window {
  char pixels[9000];
  std::unique_ptr<Model> model = std::make_unique<Model>();
  std::shared_ptr<Window> self;
};

struct App {
  std::vector<std::shared_ptr<Window>> listeners;
  std::vector<std::weak_ptr<Window>> watchers;
};

App* app;

[[gnu::noinline]] void close_window(std::string_view holder) {
  const auto window = std::make_shared<Window>();
  if (holder.starts_with("listener")) app->listeners.push_back(window);
  if (holder == "watcher") app->watchers.push_back(window);
  if (holder == "itself") window->self = window;
  heapscope_expect_freed(&window->model);
  heapscope_expect_freed(window->model.get());
}

int main(int /*argc*/, char** argv) {
  const std::string_view holder = argv[1];
  app = new App;
  for (int count = 0; count < 3; count++) close_window(holder);
  if (holder == "nothing") app->listeners.push_back(std::make_shared<Window>());  // where the closed ones were
  if (holder == "listener-until-the-end") {
    heapscope_snapshot("closed");
    heapscope_snapshot("idle");
  }
  if (holder == "listener-until-the-end" || holder == "listener-for-a-moment") app->listeners.clear();
  if (holder == "listener-and-child" && fork() == 0) app->watchers.resize(1);
  wait(nullptr);
}
