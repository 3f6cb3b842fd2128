import Testing
import XCTest

final class Page: @unchecked Sendable { var bookmark: Page? }

func openPage(marked: Bool) {
  let page = Page()
  if marked { page.bookmark = page }
}

// No test's function is on the stack here.
func openLater() async {
  await withCheckedContinuation { continuation in
    DispatchQueue.global().async {
      openPage(marked: true)
      continuation.resume()
    }
  }
}

final class Reader: XCTestCase {
  func testResumes() { openPage(marked: true) }
  func testSkims() { openPage(marked: false) }
  func testWaits() async { await openLater() }
}

@Test func skims() { openPage(marked: false) }
@Test("Revises a page") func revises() { openPage(marked: true) }
@Suite struct Writer {
  @Test func delegates() async { await Task { openPage(marked: true) }.value }
  @Test func waits() async { await openLater() }
  @Test(arguments: [1, 2]) func drafts(number: Int) { openPage(marked: true) }
}

@main struct Runner {
  static func main() async {
    if ProcessInfo.processInfo.environment["XCTEST"] == nil { await Testing.__swiftPMEntryPoint() as Never }
    let tests = [
      ("testResumes", Reader.testResumes), ("testSkims", Reader.testSkims), ("testWaits", asyncTest(Reader.testWaits)),
    ]
    XCTMain([testCase(tests)]) as Never
  }
}
