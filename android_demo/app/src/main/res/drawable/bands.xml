<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="24dp"
    android:height="24dp"
    android:viewportWidth="24"
    android:viewportHeight="24">
    <path
        android:fillColor="#00796B"
        android:pathData="M3,9h3v6H3z M8,4h3v16H8z M13,7h3v10h-3z M18,10h3v4h-3z" />
</vector>
