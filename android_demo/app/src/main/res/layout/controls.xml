<?xml version="1.0" encoding="utf-8"?>
<!-- The header of the event list, so that the controls scroll on a small screen. -->
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    android:layout_width="match_parent"
    android:layout_height="wrap_content"
    android:orientation="vertical"
    android:padding="16dp">

    <TextView android:id="@+id/model" style="@style/Row" />

    <LinearLayout style="@style/Row">
        <Button android:id="@+id/open_model" style="@style/HalfRow" android:text="@string/open_model" />
        <Button android:id="@+id/use_bundled" style="@style/HalfRow" android:text="@string/use_bundled" />
    </LinearLayout>

    <TextView android:id="@+id/classes" style="@style/Row" android:ellipsize="end" android:maxLines="3" />
    <Button android:id="@+id/choose_classes" style="@style/Row" android:text="@string/choose_classes" />

    <Button android:id="@+id/listen" style="@style/Row" />

    <TextView
        android:id="@+id/error_message"
        style="@style/Row"
        android:accessibilityLiveRegion="polite"
        android:textColor="#B00020" />
    <Button android:id="@+id/open_settings" style="@style/Row" android:text="@string/open_settings" />

    <TextView android:id="@+id/level_text" style="@style/Row" />
    <ProgressBar
        android:id="@+id/level"
        style="?android:progressBarStyleHorizontal"
        android:layout_width="match_parent"
        android:layout_height="wrap_content"
        android:max="80" />
    <TextView android:id="@+id/bands" style="@style/Row" />

    <TextView android:id="@+id/budget_text" style="@style/Row" android:labelFor="@id/budget" />
    <SeekBar android:id="@+id/budget" style="@style/Row" android:minHeight="48dp" />

    <TextView android:id="@+id/no_events" style="@style/Row" android:text="@string/no_events" />
</LinearLayout>
