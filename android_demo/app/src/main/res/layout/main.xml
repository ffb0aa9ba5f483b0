<?xml version="1.0" encoding="utf-8"?>
<!-- fitsSystemWindows pads the content by the insets of the system bars. -->
<FrameLayout xmlns:android="http://schemas.android.com/apk/res/android"
    android:layout_width="match_parent"
    android:layout_height="match_parent"
    android:fitsSystemWindows="true">

    <ListView
        android:id="@+id/events"
        android:layout_width="match_parent"
        android:layout_height="match_parent" />
</FrameLayout>
