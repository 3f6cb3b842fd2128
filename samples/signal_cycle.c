// A download keeps itself alive through its own signal handler. With the argument "fixed" it does not.
#include <gio/gio.h>

G_DECLARE_FINAL_TYPE(Download, download, SAMPLE, DOWNLOAD, GObject)
struct _Download {
  GObject parent;
  GCancellable* cancellable;
};
G_DEFINE_TYPE(Download, download, G_TYPE_OBJECT)

static void download_finalize(GObject* object) {
  g_object_unref(SAMPLE_DOWNLOAD(object)->cancellable);
  G_OBJECT_CLASS(download_parent_class)->finalize(object);
}

static void download_class_init(DownloadClass* type) { G_OBJECT_CLASS(type)->finalize = download_finalize; }

static void download_init(Download* self) { self->cancellable = g_cancellable_new(); }

static void on_cancelled(GCancellable* cancellable, Download* self) { g_print("cancelled\n"); }

static void fetch(gboolean fixed) {
  Download* download = g_object_new(download_get_type(), NULL);
  if (fixed) {
    g_signal_connect_object(download->cancellable, "cancelled", G_CALLBACK(on_cancelled), download, 0);
  } else {
    g_signal_connect_data(download->cancellable, "cancelled", G_CALLBACK(on_cancelled), g_object_ref(download),
                          (GClosureNotify)g_object_unref, 0);
  }
  g_object_unref(download);
}

int main(int argc, char** argv) {
  for (int i = 0; i < 10; i++) fetch(argc > 1 && g_str_equal(argv[1], "fixed"));
  return 0;
}
