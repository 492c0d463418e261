"""A culling board's public URLs."""

from django.urls import path

from ratings.features.culling.gallery import reject_or_restore_picture

urlpatterns = [path("b/<slug:slug>/reject/", reject_or_restore_picture, name="reject")]
