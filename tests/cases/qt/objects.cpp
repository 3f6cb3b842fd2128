// Qt has no debug information here. Each way to leak has a twin that ends in "_fixed".
// build: c++ -g -std=c++17 -fPIC $SRC -o $OUT $(pkg-config --cflags --libs Qt6Gui)
// build: c++ -g -std=c++17 -fPIC $SRC -o $OUT $(pkg-config --cflags --libs Qt5Gui)
// case: lambda cycle count=3 through=Camera,timeout,camera weaken=camera advice=QWeakPointer
// case: lambda_fixed clean
// case: containers cycle count=1 through=list,vector,hash,multi,map,set,scoped
// case: containers_fixed clean
// case: removed lost site=site_removed count=2
// case: removed_fixed clean
// case: children growth name=second through=gallery,albums,children not=registry at_least=500000 at_most=520000
// case: children_fixed clean
// case: images growth name=second through=gallery,thumbnails not=libQt at_least=400000 at_most=420000
// case: images_fixed clean
#include <QHash>
#include <QImage>
#include <QMap>
#include <QSet>
#include <QSharedPointer>
#include <QTimer>
#include <QVector>

#include "../wipe_stack.h"
#include "heapscope.h"

static bool is_fixed;

struct Camera : QTimer {
  QByteArray frame = QByteArray(4000, 'x');
};

static void connect_lambda() {
  const QSharedPointer<Camera> camera(new Camera);
  if (is_fixed) {
    QObject::connect(camera.data(), &QTimer::timeout, [watch = camera.toWeakRef()] { watch.lock()->frame.clear(); });
  } else {
    QObject::connect(camera.data(), &QTimer::timeout, [camera] { camera->frame.clear(); });
  }
}

// One ring that passes each container once.
struct Link;
using Next = QSharedPointer<Link>;
struct Box {
  Next next;
};
struct Link {
  QList<Next> list;
  QVector<Next> vector, shared_copy;
  QHash<QString, Next> hash;
  QMultiHash<int, Next> multi;
  QMap<QString, Next> map;
  QSet<Next> set;
  QScopedPointer<Box> scoped;
};

static void close_ring() {
  Next links[7];
  for (Next& link : links) link = Next::create();
  links[0]->list = {Next(), links[1]};
  links[1]->vector = links[1]->shared_copy = {links[2]};
  for (int key = 0; key < 300; ++key) links[2]->hash[QString::number(key)] = key == 200 ? links[3] : Next();
  links[3]->multi.insert(1, links[4]);
  links[3]->multi.insert(1, Next());
  links[4]->map = {{"a", Next()}, {"b", Next()}, {"c", links[5]}};
  links[5]->set.insert(links[6]);
  links[6]->scoped.reset(new Box{is_fixed ? Next() : links[0]});
}

struct Gallery {
  int rounds = 0;
  QObject albums;
  QHash<QString, QImage> thumbnails;
  QList<char*> queue;
  QVector<char*> stack;
};
static Gallery gallery;

// Qt keeps such sets of its widgets.
static QSet<QObject*> registry;

struct Album : QObject {
  using QObject::QObject;
  QString notes = QString(50000, 'x');
};

extern "C" __attribute__((noinline)) char* site_removed() { return new char[100]; }

// The containers still have the pointers, in their spare room.
static void remove_pointers() {
  gallery.queue = {site_removed(), nullptr};
  gallery.stack = {nullptr, site_removed()};
  char *first = gallery.queue.takeFirst(), *last = gallery.stack.takeLast();
  if (is_fixed) delete[] first, delete[] last;
}

static void grow(bool with_images) {
  for (const char* round : {"first", "second"}) {
    for (int count = 0; count < 5; ++count) {
      if (with_images) {
        gallery.thumbnails[QString::number(is_fixed ? 0 : ++gallery.rounds)] = QImage(200, 100, QImage::Format_RGB32);
      } else if (auto* album = new Album(&gallery.albums); is_fixed) {
        delete album;
      } else {
        registry.insert(album);
      }
    }
    heapscope_snapshot(round);
  }
}

int main(int argc, char** argv) {
  const QByteArray scene = argv[argc - 1];
  is_fixed = scene.endsWith("_fixed");
  if (scene.startsWith("lambda")) {
    for (int count = 0; count < 3; ++count) connect_lambda();
  }
  if (scene.startsWith("containers")) close_ring();
  if (scene.startsWith("removed")) remove_pointers();
  if (scene.startsWith("children") || scene.startsWith("images")) grow(scene.startsWith("images"));
  wipe_stack();
  _Exit(0);  // leaves the globals as they are
}
