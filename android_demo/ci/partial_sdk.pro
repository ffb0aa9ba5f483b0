# The SDK of assemble_sdk.gradle omits these classes, which the signatures of its other classes reference.
-dontwarn android.**, com.android.internal.**, java.time.InstantSource, org.json.**, org.xmlpull.**
