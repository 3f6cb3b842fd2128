#include "runtimes/gobject/hooks.h"

#include <string_view>
#include <utility>

#include "runtimes/common/hook_support.h"
#include "system/entry_patch.h"
#include "system/environment.h"

// libgobject binds its own calls directly, so only a patch of its code sees an instance being made, or the references
// that values, closures and signals take.
namespace heapscope::preload::gobject {
namespace {

using GType = uintptr_t;

struct Instance {
  const GType* type_class;
  uint32_t ref_count;  // if it is a GObject
};

constinit TypedEvents events(protocol::Runtime::kGObject);
HookedImage library_image;
bool is_creation_patched, is_counting_patched;  // the library is never unloaded
bool uses_slices;

Original<Instance*(GType)> create_instance;
Original<Instance*(Instance*)> object_ref;
Original<void(Instance*)> object_unref;
Original<const char*(GType)> type_name;  // takes no lock and allocates nothing

auto name_of(GType type) {
  return [type](RingWriter& /*ring*/) {
    const char* name = type_name(type);
    return std::string_view(name != nullptr ? name : "");
  };
}

// Reads no more of a doubtful argument than GLib's own check is about to.
[[gnu::always_inline]] inline void count(const Instance* object, int32_t change) {
  if (object == nullptr || object->type_class == nullptr || uses_slices) return;
  const GType type = *object->type_class;
  if (type != 0 && events.is_counted(type, name_of(type))) {
    events.count(this_caller(), object, 0, change, __atomic_load_n(&object->ref_count, __ATOMIC_RELAXED));
  }
}

Instance* on_create_instance(GType type) {
  Instance* instance = create_instance(type);
  if (instance != nullptr && !uses_slices) events.name(instance, 0, type, name_of(type));
  return instance;
}

Instance* on_object_ref(Instance* object) {
  count(object, 1);
  return object_ref(object);
}

void on_object_unref(Instance* object) {
  count(object, -1);
  object_unref(object);
}

// GStreamer's mini objects have a boxed type, and libgstreamer binds its own calls directly too.
struct MiniObject {
  GType type;
  uint32_t ref_count;
};

HookedImage gstreamer_image;
Original<void(MiniObject*, uint32_t, GType, void*, void*, void*)> mini_object_init;
Original<MiniObject*(MiniObject*)> mini_object_ref;
Original<void(MiniObject*)> mini_object_unref;

[[gnu::always_inline]] inline void count(const MiniObject* object, int32_t change) {
  if (object != nullptr && object->type != 0 && !uses_slices &&
      events.is_counted(object->type, name_of(object->type))) {
    events.count(this_caller(), object, 0, change, __atomic_load_n(&object->ref_count, __ATOMIC_RELAXED));
  }
}

void on_mini_object_init(MiniObject* object, uint32_t flags, GType type, void* copy, void* dispose, void* free) {
  mini_object_init(object, flags, type, copy, dispose, free);
  if (type != 0 && !uses_slices) events.name(object, 0, type, name_of(type));
}

MiniObject* on_mini_object_ref(MiniObject* object) {
  count(object, 1);
  return mini_object_ref(object);
}

void on_mini_object_unref(MiniObject* object) {
  count(object, -1);
  mini_object_unref(object);
}

// Before 2.76, GLib cuts instances from larger blocks unless it is told not to.
void check_for_slices(const Image& glib) {
  constexpr uint32_t kFirstWithoutSlices = 76;
  const char* value = variable_value(current_environment(), "G_SLICE");
  const std::string_view setting = value != nullptr ? value : "";
  uses_slices = *static_cast<const uint32_t*>(glib.address_of("glib_minor_version")) < kFirstWithoutSlices &&
                setting != "all" && setting.find("always-malloc") == std::string_view::npos;
  if (uses_slices) {
    remark("GLib's slice allocator hides its small blocks and GObjects; start the program with G_SLICE=always-malloc");
  }
}

void hook_gstreamer(const Image& image) {
  const Redirection redirections[] = {mini_object_init.through("gst_mini_object_init", on_mini_object_init),
                                      mini_object_ref.through("gst_mini_object_ref", on_mini_object_ref),
                                      mini_object_unref.through("gst_mini_object_unref", on_mini_object_unref)};
  const bool may_patch = is_at_rest(image);
  if (may_patch) patch_entries(image, std::span(redirections).first(1));
  if (wants_counts() && !(may_patch && patch_entries(image, std::span(redirections).subspan(1)))) {
    remark("libgstreamer could not be patched safely, so the refs and unrefs of its mini objects are missing");
  }
}

}  // namespace

void hook(const Image& image) {
  if (image.symbol("gst_mini_object_init") != nullptr && gstreamer_image.take(image)) hook_gstreamer(image);
  if (image.symbol("glib_minor_version") != nullptr) check_for_slices(image);
  if (image.symbol("g_type_create_instance") == nullptr || !library_image.take(image)) return;
  type_name.address = image.address_of("g_type_name");
  const Redirection redirections[] = {create_instance.through("g_type_create_instance", on_create_instance),
                                      object_ref.through("g_object_ref", on_object_ref),
                                      object_unref.through("g_object_unref", on_object_unref)};
  const auto [creation, counting] = std::pair(std::span(redirections).first(1), std::span(redirections).subspan(1));
  const bool may_patch = is_at_rest(image);
  is_creation_patched = is_creation_patched || (may_patch && patch_entries(image, creation));
  is_counting_patched = is_counting_patched || (may_patch && wants_counts() && patch_entries(image, counting));
  if (!is_creation_patched) {
    remark("libgobject could not be patched safely, so only the instances that a snapshot finds have a type");
  }
  if (wants_counts() && !is_counting_patched) {
    remark("libgobject could not be patched safely, so its own calls of g_object_ref and g_object_unref are missing");
    redirect(image, counting);
  }
}

}  // namespace heapscope::preload::gobject
