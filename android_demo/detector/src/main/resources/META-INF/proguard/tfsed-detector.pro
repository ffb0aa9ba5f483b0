# R8 applies these rules to every app that depends on this library. JNA's AAR has no rules of its own.

# JNA's native library looks up its classes, fields and methods by name.
-keep class com.sun.jna.* { *; }
# JNA references AWT, which Android lacks, in methods that are never called there.
-dontwarn java.awt.*

# JNA binds each of these methods to the C function of the same name.
-keep class tfsed.detector.LiteRtApi { native <methods>; }

# LiteRT's AAR has Java classes that reference litert-api, which apps may leave out: only the C API is used.
-dontwarn org.tensorflow.lite.**
