//go:build desktop || dev

// Wails' application delegate vetoes every logout and shutdown, ignores a click
// on the Dock icon, and takes the focus even when it starts hidden.

#import <AppKit/AppKit.h>
#import <objc/runtime.h>

// In lifecycle_darwin.go.
extern void stopForSystem(void);
extern void showForSystem(void);

@interface ToolFunnelLifecycle : NSObject
@end

// These methods run on Wails' delegate, so they must not use self.
@implementation ToolFunnelLifecycle

- (NSApplicationTerminateReply)applicationShouldTerminate:(NSApplication *)sender {
	stopForSystem(); // AppKit then exits, and runs nothing that Go has deferred
	return NSTerminateNow;
}

- (BOOL)applicationShouldHandleReopen:(NSApplication *)sender hasVisibleWindows:(BOOL)visible {
	showForSystem();
	return NO;
}

- (void)applicationDidFinishLaunching:(NSNotification *)notification {
}

@end

static void adopt(Class delegate, SEL selector) {
	Method method = class_getInstanceMethod([ToolFunnelLifecycle class], selector);
	class_replaceMethod(delegate, selector, method_getImplementation(method), method_getTypeEncoding(method));
}

void patchAppDelegate(int hidden) {
	Class delegate = NSClassFromString(@"AppDelegate");
	if (delegate == Nil) {
		return;
	}
	adopt(delegate, @selector(applicationShouldTerminate:));
	adopt(delegate, @selector(applicationShouldHandleReopen:hasVisibleWindows:));
	if (hidden) { // the rest of Wails' own method serves options that we do not set
		adopt(delegate, @selector(applicationDidFinishLaunching:));
	}
}
