// As widgets.cpp, with nanobind.
#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>

#include <nb_combined.cpp>
#include <vector>

struct Button {
  std::function<void()> on_click;
};

struct Menu {
  std::vector<nanobind::object> items;
};

NB_MODULE(widgets, module) {
  namespace nb = nanobind;
  nb::class_<Button>(module, "Button").def(nb::init<>()).def_rw("on_click", &Button::on_click);
  nb::class_<Menu>(module, "Menu", nb::dynamic_attr())
      .def(nb::init<>())
      .def("add", [](Menu& menu, const nb::object& item) { menu.items.push_back(item); })
      .def(
          "watch", [](Menu&, nb::handle) {}, nb::keep_alive<1, 2>());
}
